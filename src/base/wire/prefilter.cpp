#include "base/wire/prefilter.hpp"

#include <re2/filtered_re2.h>
#include <re2/re2.h>

#include <bitset>
#include <cstdint>

namespace tazuna {
namespace {

// A literal counts as found if the hashes of all its runs of three bytes are among the text's.
constexpr std::size_t run_bytes = 3;
constexpr unsigned hash_bits = 15;

std::size_t hash_at(std::string_view text, std::size_t place) {
  std::uint32_t run = 0;
  for (std::size_t i = 0; i < run_bytes; ++i) {
    run = run << 8U | static_cast<unsigned char>(text[place + i]);
  }
  return run * 0x9E3779B1U >> (32 - hash_bits);
}

}  // namespace

struct Prefilter::State {
  re2::FilteredRE2 expressions{run_bytes};
  std::vector<std::string> literals;
  std::vector<std::size_t> first_hashes;
};

Prefilter::Prefilter(const std::vector<std::string>& sources) {
  auto state = std::make_shared<State>();
  int id = 0;
  for (const std::string& source : sources) state->expressions.Add(source, RE2::Quiet, &id);
  state->expressions.Compile(&state->literals);
  for (const std::string& literal : state->literals) {
    state->first_hashes.push_back(hash_at(literal, 0));
  }
  state_ = std::move(state);
}

std::vector<bool> Prefilter::may_match(std::string_view text) const {
  std::bitset<1U << hash_bits> in_text;
  for (std::size_t i = 0; i + run_bytes <= text.size(); ++i) in_text[hash_at(text, i)] = true;

  std::vector<int> found;
  for (std::size_t i = 0; i < state_->literals.size(); ++i) {
    if (!in_text[state_->first_hashes[i]]) continue;
    const std::string& literal = state_->literals[i];
    std::size_t at = 1;
    while (at + run_bytes <= literal.size() && in_text[hash_at(literal, at)]) ++at;
    if (at + run_bytes > literal.size()) found.push_back(static_cast<int>(i));
  }
  std::vector<int> candidates;
  state_->expressions.AllPotentials(found, &candidates);
  std::vector<bool> may(static_cast<std::size_t>(state_->expressions.NumRegexps()));
  for (const int id : candidates) may[static_cast<std::size_t>(id)] = true;
  return may;
}

}  // namespace tazuna
