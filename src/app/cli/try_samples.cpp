#include <fmt/core.h>

#include <algorithm>

#include "app/cli/config_file.hpp"
#include "app/cli/known_users.hpp"
#include "app/cli/operate.hpp"
#include "app/samples/scores.hpp"
#include "base/wire/json_writer.hpp"
#include "core/policy/planner.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_samples_bytes = std::size_t{32} << 20;

}  // namespace

Printed try_command(const Settings& settings, const Question& question, Format format) {
  const auto known = find_user(settings, question.user);
  if (!known) return std::unexpected(known.error());
  const std::string& path = question.body;
  const auto file = read_input(path, max_samples_bytes);
  if (!file) {
    return std::unexpected(Complaint{fmt::format(
        "cannot read {} ({}); give a file with one message on each line", path, file.error())});
  }
  auto samples = parse_samples(*file);
  if (!samples) return std::unexpected(Complaint{fmt::format("{}:{}", path, samples.error())});

  const auto models = allowed_models(settings, known->user.profile_in(settings));
  const bool picks_model = question.model.empty() && !models.empty();
  const auto treated = run_samples(
      settings, known->user,
      picks_model ? models[0]
                  : model_named(settings, known->user.profile_in(settings), question.model),
      *std::move(samples));
  if (!treated) return std::unexpected(Complaint{treated.error().message});

  const Report rows = report_samples(*treated);
  const Report scores = report_scores(*treated);
  if (format.csv) return rows.csv();
  if (format.json) {
    return JsonObject().raw("samples", rows.json()).raw("scores", scores.json()).close() + '\n';
  }
  std::string text =
      rows.table({"line", "task", "by", "thinking", "web", "output", "missed", "text"});
  Report stopped = rows;
  const std::size_t reason = rows.index_of("reason");
  std::erase_if(stopped.rows, [&](const Report::Row& row) { return row[reason].empty(); });
  if (!stopped.rows.empty()) text += '\n' + stopped.table({"line", "reason"});
  if (!scores.rows.empty()) text += '\n' + scores.table({"measure", "count", "of", "percent"});
  return text;
}

}  // namespace tazuna
