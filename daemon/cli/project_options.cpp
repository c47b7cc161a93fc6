#include "daemon/cli/project_options.hpp"

#include <fmt/core.h>

#include "config/properties.hpp"
#include "config/text_file.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/logs/entry.hpp"
#include "daemon/protocol/installation.hpp"

namespace bulkhead::cli {
namespace {

std::string describe_addition(const bundle::Addition& addition) {
  constexpr std::size_t most_folders = 4;
  std::string text =
      fmt::format("added {} {} ({}) for {}", addition.files, addition.files == 1 ? "file" : "files",
                  byte_count(addition.bytes), addition.library);
  if (!addition.package.empty()) text += " of " + addition.package;
  std::size_t shown = 0;
  for (const std::string& folder : addition.folders) {
    if (shown == most_folders) return text + ", ...";
    text += (shown == 0 ? ": " : ", ") + folder + '/';
    ++shown;
  }
  return text;
}

}  // namespace

Option limit_option(std::vector<std::string>& limits) {
  return {"--limit", &limits, "NAME=N", "Override a limit, as in bundle-bytes=8GiB"};
}

std::vector<Option> ProjectOptions::options() {
  return {{"--set", &assignments, "KEY=VALUE", "Set the value of the placeholder ${KEY}"},
          {"--filter", &filters, "FILE",
           "Read the values of placeholders from a Java properties file; --set overrides them"},
          limit_option(limits)};
}

bundle::ProjectOptions ProjectOptions::resolve() const {
  bundle::ProjectOptions resolved{.limits = config::Limits::with(limits),
                                  .builtins = protocol::installation().builtins};
  for (const std::string& file : filters) {
    const std::string text = config::read_text(file, resolved.limits.yaml_bytes);
    for (const std::string& warning : config::read_properties(text, file, resolved.variables))
      fmt::print(stderr, "{}: warning: {}\n", file, warning);
  }
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw std::invalid_argument("--set " + assignment + ": expected KEY=VALUE");
    resolved.variables[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  return resolved;
}

bundle::Project load_and_warn(const std::string& path, const bundle::ProjectOptions& options) {
  bundle::Project project = bundle::load_project(path, options);
  for (const bundle::Addition& addition : project.additions) {
    fmt::print(stderr, "{}: note: {}\n", project.sources.front().string(),
               logs::printable(describe_addition(addition)));
  }
  for (const std::string& warning : project.warnings) {
    fmt::print(stderr, "{}: warning: {}\n", project.sources.front().string(),
               logs::printable(warning));
  }
  return project;
}

}  // namespace bulkhead::cli
