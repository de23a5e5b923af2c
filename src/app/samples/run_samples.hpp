#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/samples/sample.hpp"
#include "base/chat/error.hpp"
#include "core/policy/keyring.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

enum class WebAccess : std::uint8_t { closed, offered, opened };
inline constexpr EnumNames<WebAccess, 3> web_access_names = {{"closed", "offered", "opened"}};

// What policy made of a sample.
struct Treated {
  SampleMessage sample;
  Intent intent = {};
  bool thinks = false;
  WebAccess web = WebAccess::closed;
  std::optional<Treatment> output = {};  // if it has an answer or a call
  std::string reason = {};               // for an output that did not pass
};

// One after another, as requests of that user that declare a web tool. Only the intent model and
// the judge are asked, and nothing is stored.
Result<std::vector<Treated>> run_samples(const Settings& settings, const User& user,
                                         const std::string& model,
                                         std::vector<SampleMessage> samples);

}  // namespace tazuna
