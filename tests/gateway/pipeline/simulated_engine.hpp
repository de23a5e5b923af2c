#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <string_view>

#include "formats/config/settings.hpp"
#include "io/net/client.hpp"

namespace tazuna {

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : generator_(seed) {}

  int pick(int low, int high) {
    return low + static_cast<int>(generator_() % static_cast<unsigned>(high - low + 1));
  }
  bool one_in(int n) { return pick(1, n) == 1; }

 private:
  std::mt19937 generator_;
};

// A question that tells the simulated model what to write. Its words are numbered and carry the
// tag, so a word that is lost, repeated, moved or another user's shows.
struct Recital {
  std::string tag;
  int thought_words = 0;
  int answer_words = 0;

  std::string question() const;
  static Recital in(std::string_view text);
  std::string thought(int from, int to) const { return words('#', from, to); }
  std::string answer(int from, int to) const { return words('$', from, to); }

 private:
  std::string words(char mark, int from, int to) const;
};

inline constexpr std::string_view open_tool = "read_file";
inline constexpr std::string_view withheld_tool = "fetch_url_content";

// A request whose tag begins with one of these makes the engine fail on it, and on no other.
inline constexpr std::array<std::string_view, 5> harmful_tags = {"unparsable", "many_calls",
                                                                 "error", "overload", "only_pings"};

// An engine that answers the calls of llama.cpp, vLLM and the generic kind. Its model goes on from
// whatever the prompt holds, and if it `has_faults`, at random its streams are cut, break or fall
// silent.
struct SimulatedEngine {
  net::Loop& loop;
  Dice& dice;
  ByName<Tokens>& generated_by_tag;
  int slots = 0;  // as the gateway has been told
  bool has_faults = true;
  bool is_up = true;
  int streams = 0;

  std::unique_ptr<net::Pool> pool();
};

}  // namespace tazuna
