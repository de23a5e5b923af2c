#include "core/policy/language.hpp"

#include <unicode/ucnv.h>
#include <unicode/uniset.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <stdexcept>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

// The question stands at one end of a message. The middle is often pasted code.
constexpr std::size_t sampled_bytes_per_end = 300;
constexpr std::size_t max_sampled_messages_per_role = 8;
constexpr int enough_letters = 24;
// Code and product names are Latin in every language, so other letters weigh more.
constexpr int latin_letters_per_other = 8;

icu::UnicodeSet characters_of(const char* character_set) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(character_set, &status));
  icu::UnicodeSet characters;
  ucnv_getUnicodeSet(converter.getAlias(), characters.toUSet(), UCNV_ROUNDTRIP_SET, &status);
  if (U_FAILURE(status) != 0) throw std::runtime_error("ICU has no data for a character set");
  return characters;
}

// Most Han characters are common to both languages. The national character sets tell which are
// not: only Japanese has 続 and 対, and only Chinese has 续 and 吗.
Language language_of_han(UChar32 character) {
  static const icu::UnicodeSet japanese = characters_of("Shift_JIS");
  static const icu::UnicodeSet chinese = characters_of("GB2312").addAll(characters_of("Big5"));
  if (japanese.contains(character) == chinese.contains(character)) return Language::other;
  return japanese.contains(character) != 0 ? Language::japanese : Language::chinese;
}

struct Letters {
  int latin = 0;
  int hangul = 0;
  int cyrillic = 0;
  int japanese_only = 0;
  int chinese_only = 0;
  int common_han = 0;

  int han_and_kana() const { return japanese_only + chinese_only + common_han; }
  int not_latin() const { return han_and_kana() + hangul + cyrillic; }

  void add(UChar32 character) {
    if (character < 0x80) {
      if ((character | 0x20) >= 'a' && (character | 0x20) <= 'z') ++latin;
      return;
    }
    UErrorCode status = U_ZERO_ERROR;
    switch (uscript_getScript(character, &status)) {
      case USCRIPT_HANGUL: ++hangul; break;
      case USCRIPT_CYRILLIC: ++cyrillic; break;
      case USCRIPT_HIRAGANA:
      case USCRIPT_KATAKANA: ++japanese_only; break;
      case USCRIPT_HAN: add_han(character); break;
      default: break;
    }
  }

  void add_han(UChar32 character) {
    switch (language_of_han(character)) {
      case Language::japanese: ++japanese_only; break;
      case Language::chinese: ++chinese_only; break;
      default: ++common_han;
    }
  }

  // Line by line, so that a question outweighs the code around it, and a quoted word does not.
  void add_text(std::string_view text) {
    while (!text.empty()) {
      Letters before = *this;
      for (char32_t character = 0; character != '\n' && !text.empty();) {
        character = take_character(text);
        add(static_cast<UChar32>(character));
      }
      if ((not_latin() - before.not_latin()) * latin_letters_per_other < latin - before.latin) {
        before.latin = latin;
        *this = before;
      }
    }
  }

  void add_sample(const Message& message) {
    for (const Part& part : message.parts) {
      if (part.kind != Part::Kind::text) continue;
      const std::string_view text = part.value.text();
      const std::string_view head = utf8_head(text, sampled_bytes_per_end);
      add_text(head);
      add_text(utf8_tail(text.substr(head.size()), sampled_bytes_per_end));
    }
  }

  // Nothing, if the letters could be either Japanese or Chinese.
  std::optional<Language> language() const {
    const int most = std::max({han_and_kana(), hangul, cyrillic});
    if (most == 0) return Language::other;
    if (most == hangul) return Language::korean;
    if (most == cyrillic) return Language::russian;
    if (japanese_only == chinese_only) return std::nullopt;
    return japanese_only > chinese_only ? Language::japanese : Language::chinese;
  }
};

}  // namespace

Language language_of(const std::vector<Message>& messages) {
  Letters letters;
  for (const Role role : {Role::user, Role::system, Role::assistant}) {
    std::size_t sampled = 0;
    for (const Message& message : std::views::reverse(messages)) {
      if (message.role != role) continue;
      letters.add_sample(message);
      // "OK" is in no language, so a few letters do not decide.
      const bool is_enough = letters.latin + letters.not_latin() >= enough_letters;
      if (is_enough && letters.language()) return *letters.language();
      if (++sampled == max_sampled_messages_per_role) break;
    }
    // A user who wrote even a little in a script of their own outweighs the system message.
    if (const Language found = letters.language().value_or(Language::other);
        found != Language::other) {
      return found;
    }
  }
  return Language::other;
}

}  // namespace tazuna
