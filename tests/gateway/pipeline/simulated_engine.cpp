#include "gateway/pipeline/simulated_engine.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "base/util/text.hpp"
#include "base/wire/json.hpp"
#include "base/wire/json_writer.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

constexpr std::string_view model_turn = "\nmodel:";

// The simulated model's chat template.
std::string render(const Json& body) {
  const std::vector<Json> messages = body["messages"].children();
  const bool continues = body["continue_final_message"].given();
  std::string prompt;
  for (std::size_t i = 0; i < messages.size() - (continues ? 1 : 0); ++i) {
    prompt += fmt::format("\n{}:{}", messages[i]["role"].text(), messages[i]["content"].text());
  }
  prompt += model_turn;
  const std::string_view thought = messages.back()["reasoning_content"].text();
  if (body["continue_final_message"].text() == "reasoning_content") {
    return fmt::format("{}<think>\n{}", prompt, thought);
  }
  if (continues) {
    return fmt::format("{}<think>\n{}\n</think>\n\n{}", prompt, thought,
                       messages.back()["content"].text());
  }
  const bool thinks = body["chat_template_kwargs"]["enable_thinking"].boolean() != false;
  return thinks ? prompt : prompt + "<think>\n\n</think>\n\n";
}

// A token is one byte here.
std::string text_of(const Json& prompt) {
  std::string text(prompt.text());
  for (const Json& id : prompt.children()) text += static_cast<char>(*id.integer());
  return text;
}

struct Token {
  std::string text;   // on the raw route
  std::string delta;  // on the chat route
};

Token token_as(std::string_view member, const std::string& text) {
  return {text, JsonObject().text(member, text).close()};
}

// What the model writes after this prompt, less any tool call.
std::deque<Token> recite(const Recital& recital, std::string_view prompt) {
  const std::string_view written = prompt.substr(prompt.rfind(model_turn));
  const auto count = [&](char mark) { return static_cast<int>(std::ranges::count(written, mark)); };
  std::deque<Token> tokens;
  if (!written.contains("<think>")) tokens.push_back({"<think>\n", "{}"});
  if (!written.contains("</think>")) {
    for (int i = count('#'); i < recital.thought_words; ++i) {
      tokens.push_back(token_as("reasoning_content", recital.thought(i, i + 1)));
    }
    tokens.push_back({"</think>", "{}"});
  }
  for (int i = count('$'); i < recital.answer_words; ++i) {
    tokens.push_back(token_as("content", recital.answer(i, i + 1)));
  }
  return tokens;
}

class SimulatedClient final : public net::Client {
 public:
  SimulatedClient(SimulatedEngine& engine, Duration timeout)
      : engine_(engine),
        timeout_(timeout),
        wake_(engine.loop),
        alarm_(engine.loop, [this] { wake_.notify(); }) {}
  SimulatedClient(const SimulatedClient&) = delete;
  SimulatedClient& operator=(const SimulatedClient&) = delete;
  ~SimulatedClient() override { end_stream(); }

  net::Task<std::expected<int, net::Fault>> send(std::string path, std::string body) override {
    end_stream();
    co_await wait(Duration(engine_.dice.pick(1, 20)));
    if (has_hung_up_) co_return fault(net::Fault::Kind::hung_up);
    if (!engine_.is_up) co_return fault(net::Fault::Kind::unreachable);
    const Json request = Json::parse_or_absent(std::move(body));
    if (path.ends_with("completions") && request["messages"].raw().contains("17 times 23")) {
      unread_ = R"(data: {"choices":[{"delta":{"reasoning_content":"So"}}]})"
                "\n\n";
    } else if (path.ends_with("completions")) {
      begin_stream(request);
      if (!request["stream"].given()) unread_ = whole_reply();
    } else {
      unread_ = reply_to(path, request);
    }
    co_return 200;
  }

  net::Task<std::expected<std::string, net::Fault>> read() override {
    if (has_hung_up_) co_return fault(net::Fault::Kind::hung_up);
    if (!is_streaming_) co_return std::exchange(unread_, {});
    const bool stalls = faults_once_in(1000);
    co_await wait(stalls ? timeout_ : Duration(engine_.dice.pick(50, 400)));
    if (has_hung_up_) co_return fault(net::Fault::Kind::hung_up);
    if (stalls || !engine_.is_up || faults_once_in(300)) {
      end_stream();
      co_return fault(stalls ? net::Fault::Kind::stalled : net::Fault::Kind::broken);
    }
    if (auto event = harmful_event()) co_return *event;
    co_return next_event();
  }

  void finish() override {}
  void hang_up() override {
    has_hung_up_ = true;
    end_stream();
    wake_.notify();
  }

 private:
  static std::unexpected<net::Fault> fault(net::Fault::Kind kind) {
    return std::unexpected(net::Fault{kind, "simulated"});
  }

  bool faults_once_in(int count) { return engine_.has_faults && engine_.dice.one_in(count); }

  std::optional<std::string> harmful_event() const {
    const auto error = [](int code, std::string_view message) {
      return fmt::format(R"(data: {{"error":{{"code":{},"message":"{}"}}}}{})", code, message,
                         "\n\n");
    };
    const std::string& tag = recital_.tag;
    if (tag.starts_with("unparsable")) return error(500, "Failed to parse input");
    if (tag.starts_with("error")) return error(500, "The template says no");
    if (tag.starts_with("overload")) return error(503, "Too many tokens are queued");
    if (tag.starts_with("only_pings")) return ": ping\n\n";
    if (!tag.starts_with("many_calls")) return std::nullopt;
    JsonArray calls;
    for (int i = 0; i < 200; ++i) calls.raw(JsonObject().number("index", i).close());
    return fmt::format(R"(data: {{"choices":[{{"delta":{{"tool_calls":{}}}}}]}}{})", calls.close(),
                       "\n\n");
  }

  net::Task<> wait(Duration time) {
    if (has_hung_up_) co_return;
    alarm_.set(time);
    co_await wake_.wait();
  }

  static std::string reply_to(std::string_view path, const Json& request) {
    if (path == "/v1/models") return R"({"data":[{"id":"m"}]})";
    if (path == "/apply-template") return JsonObject().text("prompt", render(request)).close();
    if (path == "/detokenize") {
      return JsonObject().text("prompt", text_of(request["tokens"])).close();
    }
    if (path != "/tokenize") return "{}";
    const std::string text =
        request["prompt"].given() ? std::string(request["prompt"].text()) : render(request);
    JsonArray tokens;
    for (const char byte : text) tokens.raw(std::to_string(byte));
    return JsonObject()
        .raw("tokens", tokens.close())
        .number("count", std::ssize(text))
        .number("max_model_len", 100'000)
        .close();
  }

  void begin_stream(const Json& request) {
    is_streaming_ = true;
    EXPECT_LE(++engine_.streams, engine_.slots) << "an engine holds more legs than its slots";
    EXPECT_FALSE(request["tools"].raw().contains(withheld_tool)) << "a withheld tool is declared";
    is_raw_ = request["prompt"].given();
    const std::string prompt = is_raw_ ? text_of(request["prompt"]) : render(request);
    recital_ = Recital::in(prompt);
    max_tokens_ = request["max_tokens"].integer();
    generated_ = 0;
    finish_reason_ = "stop";
    if (const Json format = request["response_format"]; format.given()) {
      const std::string judgement =
          JsonObject().boolean("accept", !engine_.dice.one_in(3)).text("reason", "").close();
      const bool is_judge = format.raw().contains("accept");
      tokens_ = {token_as("content", is_judge ? judgement : R"({"task":"chat","web":false})")};
      return;
    }
    tokens_ = recite(recital_, prompt);
    if (!request["tools"].given()) return;
    finish_reason_ = "tool_calls";
    tokens_.push_back(
        {"",
         fmt::format(
             R"({{"tool_calls":[{{"index":0,"function":{{"name":"{}","arguments":"{{}}"}}}}]}})",
             engine_.dice.one_in(3) ? withheld_tool : open_tool)});
  }

  std::string next_event() {
    const bool is_cut = !tokens_.empty() && (generated_ == max_tokens_ || faults_once_in(100));
    const bool is_last = is_cut || tokens_.empty();
    Token token{"", "{}"};
    if (is_last) {
      end_stream();
    } else {
      token = tokens_.front();
      tokens_.pop_front();
      ++generated_;
      ++engine_.generated_by_tag[recital_.tag];
    }
    JsonObject choice;
    choice.raw(is_raw_ ? "text" : "delta", is_raw_ ? json_string(token.text) : token.delta);
    if (is_last) choice.text("finish_reason", is_cut ? "length" : finish_reason_);
    return fmt::format(
        R"(data: {{"choices":[{}],"usage":{{"prompt_tokens":100,"completion_tokens":{}}}}}{})",
        choice.close(), generated_, is_last ? "\n\ndata: [DONE]\n\n" : "\n\n");
  }

  // vLLM is asked for one only to write an answer with a tool call again.
  std::string whole_reply() {
    end_stream();
    engine_.generated_by_tag[recital_.tag] += std::ssize(tokens_);
    std::string answer;
    for (const Token& token : tokens_) answer += token.text;
    JsonObject message;
    message.text("content", answer)
        .forward("tool_calls", Json::parse_or_absent(tokens_.back().delta)["tool_calls"]);
    return fmt::format(R"({{"choices":[{{"message":{},"finish_reason":"tool_calls"}}],)"
                       R"("usage":{{"prompt_tokens":100,"completion_tokens":{}}}}})",
                       message.close(), tokens_.size());
  }

  void end_stream() {
    if (std::exchange(is_streaming_, false)) --engine_.streams;
  }

  SimulatedEngine& engine_;
  Duration timeout_;
  net::Signal wake_;
  net::Alarm alarm_;
  bool has_hung_up_ = false;
  std::string unread_;

  bool is_streaming_ = false;
  bool is_raw_ = false;
  Recital recital_;
  std::deque<Token> tokens_;
  std::optional<Tokens> max_tokens_;
  Tokens generated_ = 0;
  std::string_view finish_reason_;
};

class SimulatedPool final : public net::Pool {
 public:
  explicit SimulatedPool(SimulatedEngine& engine) : engine_(engine) {}

  std::unique_ptr<net::Client> client(Duration timeout, std::string /*headers*/) override {
    return std::make_unique<SimulatedClient>(engine_, timeout);
  }

 private:
  SimulatedEngine& engine_;
};

}  // namespace

std::string Recital::question() const {
  return fmt::format("Recite tag={} thought={} answer={}", tag, thought_words, answer_words);
}

Recital Recital::in(std::string_view text) {
  static const Pattern tag(R"(tag=(\w+))");
  static const Pattern thought(R"(thought=(\d+))");
  static const Pattern answer(R"(answer=(\d+))");
  const auto number = [&](const Pattern& it) {
    return static_cast<int>(parse_integer(it.capture(text).value_or("")).value_or(0));
  };
  return {std::string(tag.capture(text).value_or("")), number(thought), number(answer)};
}

std::string Recital::words(char mark, int from, int to) const {
  std::string text;
  for (int i = from; i < to; ++i) text += fmt::format("{}{}{};", tag, mark, i);
  return text;
}

std::unique_ptr<net::Pool> SimulatedEngine::pool() {
  return std::make_unique<SimulatedPool>(*this);
}

}  // namespace tazuna
