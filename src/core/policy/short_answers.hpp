#pragma once

#include <string_view>

#include "base/chat/intent.hpp"
#include "base/chat/prompt.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// Why a trial's one short answer would say nothing about this turn, or a pause could change its
// reply. Empty, if its thought may end early. `prose` is the user's own words.
std::string_view why_no_early_exit(const Prompt& prompt, const ModelSettings& model, TaskType task,
                                   std::string_view prose);

}  // namespace tazuna
