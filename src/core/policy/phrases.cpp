#include "core/policy/phrases.hpp"

#include <utility>

namespace tazuna {
namespace {

constexpr Phrases in_english = {
    "I have thought enough. I will now give my answer, in the language that the user expects.",
    "Final Answer", R"(I did not use the web for this. Shall I look it up? Reply "yes".)"};
constexpr Phrases in_japanese = {
    "考えるのはここまでにして、これまでの内容をもとに回答します。", "最終回答",
    "この回答ではウェブを使っていません。ウェブで調べますか？「はい」と返信してください。"};
constexpr Phrases in_chinese = {"思考到此为止，现在根据以上内容给出回答。", "最终答案",
                                "本次回答没有联网。需要我上网查一下吗？请回复“好”。"};
constexpr Phrases in_korean = {
    "충분히 생각했다. 지금까지의 내용을 바탕으로 답변하겠다.", "최종 답",
    R"(이 답변에는 웹을 사용하지 않았습니다. 웹에서 찾아볼까요? "네"라고 답해 주세요.)"};
constexpr Phrases in_russian = {
    "Размышлений достаточно. Теперь я дам ответ.", "Окончательный ответ",
    "Этот ответ составлен без интернета. Поискать в интернете? Ответьте «да»."};

}  // namespace

const Phrases& phrases_in(Language language) {
  switch (language) {
    case Language::japanese: return in_japanese;
    case Language::chinese: return in_chinese;
    case Language::korean: return in_korean;
    case Language::russian: return in_russian;
    case Language::other: return in_english;
  }
  std::unreachable();
}

}  // namespace tazuna
