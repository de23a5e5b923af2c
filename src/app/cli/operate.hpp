#pragma once

#include <expected>
#include <string>

#include "core/policy/keyring.hpp"
#include "formats/config/settings.hpp"

// The commands that work on the store, whether or not a gateway is serving from it.

namespace tazuna {

// Why a command did nothing.
struct Complaint {
  std::string message;
  bool is_mistake = true;  // in the command line; else trouble with a file, store or gateway
};

// What the command has to print.
using Printed = std::expected<std::string, Complaint>;

// As a table for a person, unless one of these is set.
struct Format {
  bool json = false;
  bool csv = false;
};

Printed create_key_command(const Settings& settings, const KeyOrder& order);
Printed change_key_command(const Settings& settings, const std::string& id,
                           const std::string& profile);
Printed list_keys_command(const Settings& settings, Format format);
Printed revoke_key_command(const Settings& settings, const std::string& id);

// `by` is user, end-user or team.
Printed stats_command(const Settings& settings, const std::string& since, const std::string& by,
                      Format format);
// `filters` has the admin API's names.
Printed requests_command(const Settings& settings, const ByName<std::string>& filters,
                         Format format);
Printed request_command(const Settings& settings, const std::string& id, Format format);

Printed backup_command(const Settings& settings, const std::string& path);
Printed copy_command(const Settings& settings, const std::string& target);
// With no `end_user`, it forgets all of them too.
Printed forget_command(const Settings& settings, const std::string& user,
                       const std::string& end_user);

struct Question {
  std::string user;
  std::string message;  // or else
  std::string body;     // a file
  std::string model;
  std::string path = "/v1/chat/completions";
};

// In explain.cpp.
Printed explain_command(const Settings& settings, const Question& question, Format format);
// In try_samples.cpp. The question's `body` is the file of samples.
Printed try_command(const Settings& settings, const Question& question, Format format);

}  // namespace tazuna
