#include "app/doctor/doctor.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <map>

#include "app/doctor/checkup.hpp"
#include "base/wire/json_writer.hpp"

namespace tazuna {
namespace {

// A finding can quote an engine, whose words must not steer the terminal.
void print_finding_line(std::string_view line) {
  fmt::print("{}\n", printable(line));
  std::ignore = std::fflush(stdout);  // The next test may take minutes.
}

void print_finding(std::string_view check, const Finding& finding) {
  print_finding_line(fmt::format("  {:<7}  {:<12}  {}", finding_status_names.of(finding.status),
                                 check, finding.detail));
  if (!finding.fix.empty()) print_finding_line(fmt::format("{:25}Fix: {}", "", finding.fix));
}

std::string finding_json(std::string_view engine, std::string_view model, std::string_view check,
                         const Finding& finding) {
  return JsonObject()
      .text("engine", engine)
      .text_or_null("model", model)
      .text("check", check)
      .text("status", finding_status_names.of(finding.status))
      .text("detail", finding.detail)
      .text_or_null("fix", finding.fix)
      .close();
}

}  // namespace

int doctor(const Settings& settings, bool as_json) {
  std::map<Finding::Status, int> counts;
  JsonArray findings;
  std::string last_heading;
  for (const auto& [name, engine] : settings.engines) {
    check_up(settings, engine,
             [&](std::string_view model, std::string_view check, const Finding& finding) {
               ++counts[finding.status];
               if (as_json) {
                 findings.raw(finding_json(name, model, check, finding));
                 return;
               }
               const std::string heading =
                   fmt::format("Engine {}{}{}", name, model.empty() ? "" : ", model ", model);
               if (std::exchange(last_heading, heading) != heading) print_finding_line(heading);
               print_finding(check, finding);
             });
  }

  const int broken = counts[Finding::Status::broken];
  if (as_json) {
    fmt::print("{}\n",
               JsonObject().boolean("ok", broken == 0).raw("findings", findings.close()).close());
  } else {
    fmt::print("\nBroken: {}. Warnings: {}.\n", broken, counts[Finding::Status::warning]);
  }
  return broken == 0 ? 0 : 1;
}

}  // namespace tazuna
