#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "config/text_file.hpp"
#include "daemon/cli/command.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/protocol/installation.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

struct NewArguments {
  std::string folder;
  bool json = false;
};

std::string name_after(const fs::path& folder) {
  std::string name;
  for (const unsigned char c : fs::canonical(folder).filename().string()) {
    if (std::isalnum(c) != 0) {
      name += static_cast<char>(c);
    } else if (!name.empty()) {
      name += c == '_' || c == '.' ? static_cast<char>(c) : '-';
    }
  }
  return name.empty() ? "topology" : name.substr(0, 128);
}

std::string filled_in(std::string text, const std::map<std::string, std::string>& values) {
  for (const auto& [marker, value] : values) boost::replace_all(text, marker, value);
  return text;
}

int create_project(const NewArguments& arguments) {
  const fs::path folder = arguments.folder;
  const fs::path& shared = protocol::installation().shared;
  const std::vector<fs::path> files(fs::directory_iterator(shared / "template"), {});
  for (const fs::path& file : files) {
    if (!fs::exists(fs::symlink_status(folder / file.filename()))) continue;
    throw std::runtime_error((folder / file.filename()).string() +
                             " exists already; name a new folder");
  }
  fs::create_directories(folder);
  const std::map<std::string, std::string> values{{"@NAME@", name_after(folder)},
                                                  {"@PREFIX@", shared.parent_path().parent_path()}};
  for (const fs::path& file : files) {
    const fs::path copy = folder / file.filename();
    posix::write_all(posix::open_file(copy, O_WRONLY | O_CREAT | O_EXCL, 0666),
                     filled_in(config::read_text(file, config::Limits{}.yaml_bytes), values), copy);
  }
  if (arguments.json) {
    print_json({{"name", values.at("@NAME@")}, {"path", fs::canonical(folder)}});
  } else {
    print_line(
        fmt::format("created {} in {}. In there, try:\n"
                    "  cmake -B build && cmake --build build\n"
                    "  echo hello | bulkhead run .\n"
                    "  ctest --test-dir build",
                    values.at("@NAME@"), folder.string()));
  }
  return 0;
}

}  // namespace

Command new_command() {
  auto arguments = std::make_shared<NewArguments>();
  return {"new",
          "Create a starter project: a topology that filters stdin to stdout, with a CMake build "
          "and a test",
          {{"DIR", &arguments->folder, "", "The folder to create; the project is named after it"},
           {"--json", &arguments->json, "", "Print the result as JSON"}},
          [arguments] { return create_project(*arguments); }};
}

}  // namespace bulkhead::cli
