// Scores the intent recogniser on labelled prompts.
//
//   intent FOLDER                reads web.jsonl and task.jsonl there, with the built-in rules
//   intent FOLDER URL MODEL      lets a model on that OpenAI-compatible engine decide the unclear

#include <fmt/core.h>

#include <chrono>
#include <map>

#include "base/chat/error.hpp"
#include "core/intent/own_words.hpp"
#include "core/intent/question.hpp"
#include "data.hpp"
#include "io/net/client.hpp"

namespace tazuna {
namespace {

using Clock = std::chrono::steady_clock;

struct Share {
  int hits = 0;
  int all = 0;

  void add(bool hit) {
    hits += hit ? 1 : 0;
    ++all;
  }
  std::string text() const {
    return fmt::format("{:5.1f}% ({} of {})", 100.0 * hits / all, hits, all);
  }
};

class Recogniser {
 public:
  Recogniser(std::optional<EngineUrl> engine, std::string model) : model_(std::move(model)) {
    if (engine) pool_ = net::http_pool(loop_, *engine, "");
  }

  // As the gateway would, for a profile to which only this part of the verdict matters.
  Intent recognise(std::string_view text, bool RuleVerdict::* is_clear) {
    Prompt prompt;
    prompt.messages = {{.parts = {{.value = Json::of(text)}}}};
    const auto start = Clock::now();
    const std::string prose = own_words(prompt).prose;
    const RuleVerdict reading = read_by_rules(prose);
    rule_times_.push_back(Clock::now() - start);
    unclear_.add(!(reading.*is_clear));
    if (reading.*is_clear || !pool_) return reading.intent;

    Result<std::string> reply;
    net::spawn(loop_, ask(intent_question(model_, prose), reply));
    loop_.restart();
    loop_.run();
    if (!reply) throw std::runtime_error(reply.error().message);
    model_times_.push_back(Clock::now() - start);
    const Json message = Json::parse_or_absent(*reply)["choices"].first()["message"];
    const auto verdict = read_verdict(std::string(message["content"].text()));
    return combine(reading, verdict.value_or(Intent{.source = IntentSource::unparsable}));
  }

  void print_costs() {
    fmt::print("  {:<28}{}\n", "unclear to the rules", std::exchange(unclear_, {}).text());
    for (auto* times : {&rule_times_, &model_times_}) {
      if (times->empty()) continue;
      std::ranges::sort(*times);
      fmt::print("  {:<28}{} µs\n", times == &rule_times_ ? "rules, median" : "model, median",
                 times->at(times->size() / 2) / std::chrono::microseconds(1));
      times->clear();
    }
  }

 private:
  net::Task<> ask(std::string body, Result<std::string>& reply) {
    const auto client = pool_->client(std::chrono::minutes(20), {});
    const auto status = co_await client->send("/v1/chat/completions", std::move(body));
    if (status != 200) {
      reply = std::unexpected(
          Error{.message = status ? fmt::format("the engine gave status {}", *status)
                                  : status.error().cause});
      co_return;
    }
    for (auto bytes = co_await client->read(); bytes && !bytes->empty();
         bytes = co_await client->read()) {
      *reply += *bytes;
    }
  }

  net::Loop loop_;
  std::unique_ptr<net::Pool> pool_;
  std::string model_;
  Share unclear_;
  std::vector<Clock::duration> rule_times_;
  std::vector<Clock::duration> model_times_;
};

std::vector<Json> rows_of(const std::filesystem::path& path) {
  std::vector<Json> rows;
  for (std::string& line : lines_of(path)) {
    rows.push_back(Json::parse_or_absent(std::move(line)));
    if (rows.back()["label"].text().empty() || !rows.back()["text"].given()) {
      throw std::runtime_error(
          fmt::format("{}: row {} needs text and label", path.string(), rows.size()));
    }
  }
  return rows;
}

void print(const ByName<Share>& shares) {
  for (const auto& [name, share] : shares) fmt::print("  {:<28}{}\n", name, share.text());
}

void score_web(const std::filesystem::path& path, Recogniser& recogniser) {
  const ByName<std::string> measures = {
      {"asked", "recall"}, {"no", "false opens"}, {"implicit", "opens on implicit"}};
  ByName<Share> opened;
  for (const Json& row : rows_of(path)) {
    const auto measure = measures.find(row["label"].text());
    if (measure == measures.end()) throw std::runtime_error("a label is not asked, no or implicit");
    const bool opens =
        recogniser.recognise(row["text"].text(), &RuleVerdict::web_is_clear).asks_for_web;
    opened[measure->second].add(opens);
    opened[fmt::format("{}, {}", measure->second, row["lang"].text())].add(opens);
  }
  fmt::print("{}\n", path.filename().string());
  print(opened);
  recogniser.print_costs();
}

void score_tasks(const std::filesystem::path& path, Recogniser& recogniser) {
  ByName<Share> right;
  for (const Json& row : rows_of(path)) {
    const TaskType task =
        recogniser.recognise(row["text"].text(), &RuleVerdict::task_is_clear).task;
    for (const std::string& slice :
         {std::string("accuracy"), fmt::format("accuracy, {}", row["lang"].text()),
          fmt::format("label {}", row["label"].text()),
          fmt::format("source {}", row["source"].text())}) {
      right[slice].add(task_names.of(task) == row["label"].text());
    }
  }
  fmt::print("{}\n", path.filename().string());
  print(right);
  recogniser.print_costs();
}

}  // namespace
}  // namespace tazuna

int main(int argc, char** argv) {
  using namespace tazuna;
  const bool has_model = argc == 4;
  return for_each_path(has_model ? 2 : argc, argv,
                       "give the data's folder, and perhaps an engine's URL and a model",
                       [&](const std::filesystem::path& folder) {
                         std::optional<EngineUrl> engine;
                         if (has_model) {
                           const auto url = parse_engine_url(argv[2]);
                           if (!url) throw std::runtime_error("the URL " + url.error());
                           engine = *url;
                         }
                         Recogniser recogniser(engine, has_model ? argv[3] : "");
                         score_web(folder / "web.jsonl", recogniser);
                         score_tasks(folder / "task.jsonl", recogniser);
                       });
}
