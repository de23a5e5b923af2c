#include "app/cli/config_file.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>

namespace tazuna {
namespace {

constexpr std::size_t max_config_bytes = std::size_t{8} << 20;

}  // namespace

std::expected<std::string, std::string> read_file(const std::string& path, std::size_t max_bytes) {
  const auto close = [](std::FILE* file) { std::ignore = std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  std::string text;
  // Memory that is never written to costs nothing.
  text.resize_and_overwrite(max_bytes, [&](char* bytes, std::size_t /*room*/) {
    return file ? std::fread(bytes, 1, max_bytes, file.get()) : 0;
  });
  if (!file || std::ferror(file.get()) != 0) {
    return std::unexpected(std::generic_category().message(errno));
  }
  if (text.size() == max_bytes) {
    return std::unexpected(fmt::format("it is over {} MiB", max_bytes >> 20));
  }
  return text;
}

std::expected<std::string, std::string> read_input(const std::string& path, std::size_t max_bytes) {
  return read_file(path == "-" ? "/dev/stdin" : path, max_bytes);
}

std::optional<std::string> environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): none is ever set
  return value ? std::optional<std::string>(value) : std::nullopt;
}

std::expected<Settings, std::vector<std::string>> load_config_file(const std::string& path,
                                                                   Keys keys) {
  const auto text = read_file(path, max_config_bytes);
  if (!text) {
    return std::unexpected(std::vector{fmt::format(
        "{}: cannot be read ({}); give --config the path of a YAML file", path, text.error())});
  }
  auto settings =
      load_settings(*text, std::filesystem::path(path).parent_path(), environment, keys);
  if (settings) return *std::move(settings);
  std::vector<std::string> lines;
  for (const Mistake& mistake : settings.error()) {
    lines.push_back(fmt::format("{}:{}: {}{}{}", path, mistake.line, mistake.path,
                                mistake.path.empty() ? "" : ": ", mistake.problem));
  }
  return std::unexpected(std::move(lines));
}

std::optional<Settings> read_config_file(const std::string& path, Keys keys) {
  auto settings = load_config_file(path, keys);
  if (settings) return *std::move(settings);
  for (const std::string& line : settings.error()) fmt::print(stderr, "{}\n", line);
  return std::nullopt;
}

}  // namespace tazuna
