#include "core/policy/wrap_up.hpp"

#include <utility>

#include "core/policy/language.hpp"

namespace tazuna {

std::string_view wrap_up_for(const std::vector<Message>& messages) {
  switch (language_of(messages)) {
    case Language::japanese: return "考えるのはここまでにして、これまでの内容をもとに回答します。";
    case Language::chinese: return "思考到此为止，现在根据以上内容给出回答。";
    case Language::korean: return "충분히 생각했다. 지금까지의 내용을 바탕으로 답변하겠다.";
    case Language::russian: return "Размышлений достаточно. Теперь я дам ответ.";
    case Language::other:
      return "I have thought enough. I will now give my answer, in the language that the user "
             "expects.";
  }
  std::unreachable();
}

}  // namespace tazuna
