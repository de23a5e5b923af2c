#include "formats/config/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <sstream>

namespace tazuna {
namespace {

constexpr int max_yaml_documents = 16;

// NOLINTBEGIN(readability-named-parameter)
struct IgnoredEvents : YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;

  void OnDocumentStart(Mark) override {}
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}
};
// NOLINTEND(readability-named-parameter)

// At a stray comma, yaml-cpp finds empty documents for ever.
bool has_an_end(const std::string& yaml) {
  std::istringstream text(yaml);
  YAML::Parser parser(text);
  IgnoredEvents events;
  for (int documents = 0; documents < max_yaml_documents; ++documents) {
    if (!parser.HandleNextDocument(events)) return true;
  }
  return false;
}

}  // namespace

std::expected<YAML::Node, Mistake> parse_yaml(std::string yaml) {
  if (!yaml.contains('\n')) std::ranges::replace(yaml, '\r', '\n');  // yaml-cpp knows no bare CR.
  try {
    if (!has_an_end(yaml)) {
      return std::unexpected(
          Mistake{1, "", "not valid YAML; remove any comma that stands outside brackets"});
    }
    auto documents = YAML::LoadAll(yaml);
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() <= 1) return documents.empty() ? YAML::Node() : documents[0];
    return std::unexpected(Mistake{documents[1].Mark().line + 1, "",
                                   "a second YAML document starts here; remove the --- above it"});
  } catch (const YAML::Exception& error) {
    return std::unexpected(Mistake{
        error.mark.line + 1, "",
        fmt::format("not valid YAML ({}); indent with spaces, close brackets and quotes, and quote "
                    "a value that holds ${{...}} inside braces",
                    error.msg)});
  }
}

}  // namespace tazuna
