// The command line. CLI11 is slow to compile, so it stays in this one file.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <exception>
#include <filesystem>
#include <functional>
#include <iostream>

#include "app/cli/batch_command.hpp"
#include "app/cli/client_config.hpp"
#include "app/cli/config_file.hpp"
#include "app/cli/init.hpp"
#include "app/cli/operate.hpp"
#include "app/cli/quick_start.hpp"
#include "app/cli/serve.hpp"
#include "app/doctor/doctor.hpp"
#include "io/telemetry/sink.hpp"

namespace tazuna {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_mistake = 2;  // in the command line or the configuration

int complain(int status, std::string_view message) {
  fmt::print(stderr, "tazuna: {}\n", message);
  return status;
}

int print(const Printed& printed) {
  if (!printed) {
    return complain(printed.error().is_mistake ? exit_mistake : exit_failure,
                    printed.error().message);
  }
  fmt::print("{}", *printed);
  return 0;
}

// Each command's options go into these members, and the one that was named sets `status_`.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "tazuna " TAZUNA_VERSION);
    app_.require_subcommand(0, 1);
    add_serve();
    add_init();
    add_check();
    add_doctor();
    add_client();
    add_key();
    add_reports();
    add_explain();
    add_try();
    add_batch();
    add_upkeep();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : exit_mistake;
    }
    if (!status_) fmt::print(stderr, "{}", app_.help());
    return status_.value_or(exit_mistake);
  }

 private:
  CLI::App& add(CLI::App& parent, const char* name, const char* help, std::function<int()> action) {
    return *parent.add_subcommand(name, help)->callback([this, action = std::move(action)] {
      status_ = action();
    });
  }

  static CLI::Option* option(CLI::App& command, const std::string& name, const char* type,
                             auto& value, const char* help) {
    return command.add_option(name, value, help)->type_name(type)->capture_default_str();
  }

  CLI::Option* config_option(CLI::App& command) {
    return option(command, "--config", "FILE", config_, "The configuration")
        ->default_str(usual_config);
  }

  // Takes ./tazuna.yaml if no file was named. Returns whether there is a file to read.
  bool find_config() {
    if (config_.empty() && std::filesystem::exists(usual_config)) config_ = usual_config;
    return !config_.empty();
  }

  std::optional<Settings> required_settings() {
    if (find_config()) return read_config_file(config_);
    complain(exit_mistake,
             fmt::format("there is no {} here; name a file with --config FILE, or write one with "
                         "`tazuna init --engine URL`",
                         usual_config));
    return std::nullopt;
  }

  void add_serve() {
    CLI::App& command = add(app_, "serve", "Serve, from a configuration file or for one engine",
                            [this] { return run_serve(); });
    CLI::Option* file = config_option(command);
    CLI::Option* engine = option(command, "--engine", "URL", quick_.engine_url,
                                 "Offer this engine's models, with no configuration");
    engine->excludes(file);
    for (CLI::Option* instead_of_file : {
             option(command, "--engine-key", "KEY", quick_.engine_key,
                    "The engine's key; or set TAZUNA_ENGINE_KEY"),
             option(command, "--listen", "HOST:PORT", quick_.listen, "Where to listen"),
             option(command, "--store", "FILE", quick_.store,
                    "The SQLite file, or a PostgreSQL URL"),
             command.add_flag("--new-key", quick_.new_key,
                              "Print another key; earlier ones go on working"),
         }) {
      instead_of_file->needs(engine);
    }
  }

  int run_serve() {
    std::optional<Settings> settings;
    if (quick_.engine_key.empty()) {
      quick_.engine_key = environment(engine_key_variable).value_or("");
    }
    if (quick_.engine_url.empty()) {
      settings = required_settings();
      if (!settings) return exit_mistake;
    } else if (auto made = quick_settings(quick_)) {
      settings = *std::move(made);
    } else {
      return complain(exit_mistake, made.error());
    }
    const auto served = serve(*settings, config_, quick_.new_key);
    flush_log();
    return served ? 0 : complain(exit_failure, served.error());
  }

  void add_init() {
    CLI::App& command = add(app_, "init", "Write a configuration for a running engine",
                            [this] { return run_init(); });
    option(command, "--engine", "URL", quick_.engine_url, "The engine")->required();
    option(command, "--engine-key", "KEY", quick_.engine_key,
           "The engine's key; or set TAZUNA_ENGINE_KEY, to keep it out of the file");
    option(command, "--config", "FILE", config_, "The new file")->default_str(usual_config);
  }

  int run_init() const {
    const auto url = parse_engine_url(quick_.engine_url);
    if (!url) return complain(exit_mistake, "--engine: " + url.error());
    const bool from_environment = quick_.engine_key.empty();
    const auto key = parse_key(from_environment ? environment(engine_key_variable).value_or("")
                                                : quick_.engine_key);
    if (!key) {
      return complain(exit_mistake,
                      fmt::format("{}: {}", from_environment ? engine_key_variable : "--engine-key",
                                  key.error()));
    }
    const auto made = init({.name = "main", .url = *url, .key = *key}, from_environment,
                           config_.empty() ? usual_config : config_);
    return made ? 0 : complain(exit_failure, made.error());
  }

  void add_check() {
    CLI::App& command = add(app_, "check", "Report every mistake in a configuration file", [this] {
      const auto settings = required_settings();
      if (!settings) return exit_mistake;
      fmt::print("{}: ok (engines: {}, models: {}, profiles: {}, users: {})\n", config_,
                 settings->engines.size(), settings->models.size(), settings->profiles.size(),
                 settings->users.size());
      return 0;
    });
    config_option(command);
  }

  void add_doctor() {
    CLI::App& command = add(app_, "doctor", "Test each engine, and say how to fix it", [this] {
      const auto settings = required_settings();
      return settings ? doctor(*settings, format_.json) : exit_mistake;
    });
    config_option(command);
    json_flag(command);
  }

  void add_client() {
    CLI::App& command = add(app_, "client", "Print a client's configuration, ready to paste",
                            [this] { return run_client(); });
    command.add_option("name", client_.name, "The client")
        ->required()
        ->check(CLI::IsMember(configurable_clients()));
    option(command, "--config", "FILE", config_, "Take the address and the model from this file")
        ->default_str(usual_config);
    option(command, "--url", "URL", client_.url, "Where the client reaches the gateway");
    option(command, "--model", "NAME", client_.model, "The model");
    option(command, "--key", "KEY", client_.key, "The user's key");
    option(command, "--context", "TOKENS", client_.context,
           "The model's context size, if not its engine's")
        ->check(CLI::Range(Tokens{1024}, max_token_count));
  }

  int run_client() {
    const bool is_named = !config_.empty();
    auto settings = find_config() ? read_config_file(config_, Keys::skipped) : Settings();
    if (!settings) return exit_mistake;
    // The file that happens to be here may be another gateway's than the one at --url.
    const bool is_elsewhere = !is_named && !client_.url.empty() && !client_.model.empty() &&
                              !settings->models.contains(client_.model);
    const auto made = client_config(client_, is_elsewhere ? Settings() : *settings);
    if (!made) return complain(exit_mistake, made.error());
    fmt::print(stderr, "{}\n\n", made->advice);
    fmt::print("{}", made->text);
    return 0;
  }

  CLI::App& add_on_store(CLI::App& parent, const char* name, const char* help,
                         std::function<Printed(const Settings&)> action) {
    CLI::App& command = add(parent, name, help, [this, action = std::move(action)] {
      if (const auto store = parse_store(store_); !store) {
        return complain(exit_mistake, "--store: " + store.error());
      }
      const auto settings = settings_for_store();
      if (!settings) return exit_mistake;
      return print(action(*settings));
    });
    config_option(command);
    option(command, "--store", "FILE", store_, "The store, if not the configuration's");
    return command;
  }

  // With no file at all, those of `serve --engine`.
  std::optional<Settings> settings_for_store() {
    auto settings = find_config() ? read_config_file(config_, Keys::skipped) : quick_profiles();
    if (settings && !store_.empty()) settings->store = store_;
    return settings;
  }

  CLI::Option* json_flag(CLI::App& command) {
    return command.add_flag("--json", format_.json, "Print JSON");
  }

  void add_key() {
    CLI::App& key =
        *app_.add_subcommand("key", "Manage the keys in the store")->require_subcommand(1);
    CLI::App& create =
        add_on_store(key, "create", "Make a key, and print it",
                     [this](const Settings& it) { return create_key_command(it, order_); });
    option(create, "user", "USER", order_.user, "Whose it is")->required();
    option(create, "--profile", "NAME", order_.profile, "What it may do")->required();
    option(create, "--expires", "TIME", order_.expires, "How long it lasts, as in 90d");
    json_flag(add_on_store(key, "list", "List them",
                           [this](const Settings& it) { return list_keys_command(it, format_); }));
    CLI::App& update = add_on_store(
        key, "update", "Give a key another profile",
        [this](const Settings& it) { return change_key_command(it, subject_, order_.profile); });
    option(update, "id", "ID", subject_, "As `key list` shows it")->required();
    option(update, "--profile", "NAME", order_.profile, "What it may do from now on")->required();
    CLI::App& revoke = add_on_store(key, "revoke", "End a key", [this](const Settings& it) {
      return revoke_key_command(it, subject_);
    });
    option(revoke, "id", "ID", subject_, "As `key list` shows it")->required();
  }

  void add_reports() {
    CLI::App& stats = add_on_store(
        app_, "stats", "Show what each user has used",
        [this](const Settings& it) { return stats_command(it, since_, by_, format_); });
    option(stats, "--since", "TIME", since_, "How far back");
    option(stats, "--by", "GROUP", by_, "A row for each of these")
        ->check(CLI::IsMember({"user", "end-user", "team"}));
    stats.add_flag("--csv", format_.csv, "Print CSV")->excludes(json_flag(stats));

    CLI::App& requests = add_on_store(
        app_, "requests", "List the latest turns, or show one", [this](const Settings& it) {
          return subject_.empty() ? requests_command(it, filters_, format_)
                                  : request_command(it, subject_, format_);
        });
    option(requests, "id", "ID", subject_, "Show this turn, with its plan and its legs");
    option(requests, "--since", "TIME", filters_["since"], "How far back, as in 2h");
    option(requests, "--user", "NAME", filters_["user"], "Only this user's");
    option(requests, "--end-user", "NAME", filters_["end_user"], "Only this person's");
    option(requests, "--team", "NAME", filters_["team"], "Only this team's");
    option(requests, "--event", "EVENT", filters_["event"],
           "observed, resumed, preempted, closed or stopped");
    option(requests, "--model", "NAME", filters_["model"], "Only this model's");
    option(requests, "--status", "STATUS", filters_["status"],
           "ok, cancelled, rejected, blocked or failed");
    option(requests, "--thought-end", "END", filters_["thought_end"], "Such as ceiling or loop");
    option(requests, "--slower-than", "TIME", filters_["slower_than"], "As in 30s");
    option(requests, "--search", "TEXT", filters_["search"],
           "A reply's or a trace's id, or part of a user, model, client or error");
    option(requests, "--before", "ID", filters_["before"], "Only those before this turn");
    option(requests, "--limit", "COUNT", filters_["limit"], "How many, if not 50");
    requests.add_flag("--csv", format_.csv, "Print CSV")->excludes(json_flag(requests));
  }

  void add_explain() {
    CLI::App& command = add_on_store(
        app_, "explain", "Show the plan for a request, without running it",
        [this](const Settings& it) { return explain_command(it, question_, format_); });
    option(command, "user", "USER", question_.user, "Who would send it")->required();
    CLI::Option* message = option(command, "message", "TEXT", question_.message, "What they write");
    CLI::Option* model = option(command, "--model", "NAME", question_.model, "If not their first");
    CLI::Option* body = option(command, "--request", "FILE", question_.body,
                               "A whole request as JSON, or - for standard input");
    body->excludes(message)->excludes(model);
    option(command, "--path", "PATH", question_.path, "Where it would be sent")->needs(body);
    json_flag(command);
  }

  void add_try() {
    CLI::App& command = add(app_, "try", "Run sample messages through a user's policy", [this] {
      const auto settings = required_settings();
      if (!settings) return exit_mistake;
      const Printed printed = try_command(*settings, question_, format_);
      flush_log();
      return print(printed);
    });
    config_option(command);
    option(command, "user", "USER", question_.user, "Who would send them")->required();
    option(command, "file", "FILE", question_.body,
           "A message or a JSON object on each line, or - for standard input")
        ->required();
    option(command, "--model", "NAME", question_.model, "If not their first");
    command.add_flag("--csv", format_.csv, "Print CSV")->excludes(json_flag(command));
  }

  void add_batch() {
    CLI::App& command =
        add(app_, "batch", "Send a file of requests to a gateway, and print the results", [this] {
          const auto complaint = batch_command(batch_);
          return complaint ? print(std::unexpected(*complaint)) : 0;
        });
    option(command, "file", "FILE", batch_.subject,
           "A request on each line, or the id of a batch to wait for")
        ->required();
    option(command, "--url", "URL", batch_.url, "The gateway");
    option(command, "--key", "KEY", batch_.key, "Your key; or set TAZUNA_KEY");
  }

  void add_upkeep() {
    CLI::App& store = *app_.add_subcommand("store", "Look after the store")->require_subcommand(1);
    CLI::App& backup =
        add_on_store(store, "backup", "Copy the store, even while it serves",
                     [this](const Settings& it) { return backup_command(it, subject_); });
    option(backup, "file", "FILE", subject_, "The copy, which must not exist yet")->required();
    CLI::App& copy =
        add_on_store(store, "copy", "Copy a SQLite store into PostgreSQL",
                     [this](const Settings& it) { return copy_command(it, subject_); });
    option(copy, "url", "URL", subject_, "An empty database, as postgresql://HOST/NAME")
        ->required();
    CLI::App& forget = add_on_store(
        app_, "forget", "Delete a user's sessions, files, text and learning",
        [this](const Settings& it) { return forget_command(it, subject_, end_user_); });
    option(forget, "user", "USER", subject_, "Whose")->required();
    option(forget, "--end-user", "NAME", end_user_, "Only this person's, behind that user's key")
        ->check([](const std::string& name) { return is_valid_name(name) ? "" : "is not a name"; });
  }

  CLI::App app_{"Tazuna: the gateway to a team's self-hosted reasoning models", "tazuna"};
  std::optional<int> status_;

  std::string config_;
  std::string store_;
  std::string subject_;
  std::string since_ = "24h";
  std::string by_ = "user";
  std::string end_user_;
  ByName<std::string> filters_;
  Format format_;
  QuickStart quick_;
  ClientOptions client_;
  KeyOrder order_;
  Question question_;
  BatchOptions batch_;
};

}  // namespace
}  // namespace tazuna

int main(int argc, char** argv) {
  try {
    return tazuna::CommandLine().run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "tazuna: " << error.what() << '\n';
    return tazuna::exit_failure;
  }
}
