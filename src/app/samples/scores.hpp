#pragma once

#include <vector>

#include "app/samples/run_samples.hpp"
#include "base/wire/report.hpp"

namespace tazuna {

// A row for each sample. Its last column names the labels that it missed.
Report report_samples(const std::vector<Treated>& all);
// A row for each measure that some sample counts in.
Report report_scores(const std::vector<Treated>& all);

}  // namespace tazuna
