#pragma once

#include <array>
#include <string_view>

#include "base/chat/tool_class.hpp"

namespace tazuna {

struct ToolNames {
  ToolClass tool_class;
  std::string_view names;  // apart by blanks, with * for anything
};

// The clients' own tools, a line for each: Continue's IDE, its CLI and Claude Code, Copilot,
// Cline, and opencode and Codex. Their letter case matters: Search reads files.
inline constexpr auto clients_tool_names = std::to_array<ToolNames>({
    {ToolClass::network, R"(
           search_web fetch_url_content
           Fetch UploadArtifact WebFetch WebSearch
           fetch_webpage github_repo github_text_search install_extension open_simple_browser
           fetch_web_content
           webfetch websearch codesearch)"},
    {ToolClass::shell, R"(
           run_terminal_command
           Bash BashOutput KillShell PowerShell Subagent Agent Task Workflow Monitor SendMessage
             CronCreate ScheduleWakeup
           run_in_terminal run_task create_and_run_task runTests run_notebook_cell run_vscode_command
           run_commands execute_command new_task
           bash task shell exec_command write_stdin multi_agent*)"},
    {ToolClass::write, R"(
           create_new_file edit_existing_file single_find_and_replace multi_edit create_rule_block
           Write Edit MultiEdit NotebookEdit
           create_file create_directory apply_patch insert_edit_into_file replace_string_in_file
             multi_replace_string_in_file edit_notebook_file edit_files memory
           editor write_to_file replace_in_file
           edit write patch multiedit)"},
    {ToolClass::read, R"(
           read_file read_file_range read_currently_open_file ls grep_search file_glob_search
             view_diff codebase view_repo_map view_subdirectory read_skill request_rule
           Read List Search Diff Glob Grep LS
           list_dir file_search semantic_search view_image get_errors get_changed_files
             get_terminal_output
           read_files search_codebase list_files search_files
           read glob grep list)"},
});

}  // namespace tazuna
