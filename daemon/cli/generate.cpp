// The man page and bash's completions, from the table of commands.
#include <fmt/format.h>

#include "daemon/cli/command.hpp"
#include "daemon/protocol/installation.hpp"

namespace bulkhead::cli {
namespace {

using Visit = std::function<void(const std::string& words, const Command&)>;

void visit_commands(const std::vector<Command>& commands, const std::string& before,
                    const Visit& visit) {
  for (const Command& command : commands) {
    visit(before + command.name, command);
    visit_commands(command.subcommands, before + command.name + ' ', visit);
  }
}

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) escaped += c == '-' ? "\\-" : c == '\\' ? "\\e" : std::string(1, c);
  return escaped;
}

int print_man_page() {
  fmt::print(R"(.TH BULKHEAD 1 "" "Bulkhead {}"
.nh
.ad l
.SH NAME
bulkhead \- run native stream topologies, each with libraries of its own
.SH SYNOPSIS
.B bulkhead
.I command
.RI [ option ...]
.SH DESCRIPTION
A topology is a graph of spouts and bolts, or a scheduled pipeline of tasks, in shared objects.
It travels to a daemon with the libraries that it needs, and runs in a linker namespace of its own.
.SH COMMANDS
)",
             protocol::release());
  visit_commands(all_commands(), "", [](const std::string& words, const Command& command) {
    fmt::print(".SS {}\n{}.\n", roff(words), roff(command.summary));
    for (const Option& option : command.options) {
      fmt::print(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(option.names), roff(option.value_name),
                 roff(option.help));
    }
  });
  fmt::print(R"(.SH EXIT STATUS
0 for success, 1 for a failure, and 2 for wrong usage.
.SH FILES
.TP
.I /etc/bulkhead/bulkhead.yaml
The settings of the service.
.TP
.I /etc/bulkhead/token
Its token, which the group bulkhead can read.
.TP
.I /usr/share/doc/bulkhead/
The manual.
)");
  return 0;
}

std::string names_of(const std::vector<Command>& commands) {
  std::string names;
  for (const Command& command : commands) names += command.name + ' ';
  return names;
}

int print_completions() {
  fmt::print(R"(_bulkhead() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} flags= words=
  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
    " ") flags=--version words="{}" ;;
)",
             names_of(all_commands()));
  visit_commands(all_commands(), "", [](const std::string& words, const Command& command) {
    std::string flags;
    bool takes_name = false;
    for (const Option& option : command.options) {
      if (option.names.starts_with('-'))
        flags += option.names.substr(option.names.find("--")) + ' ';
      takes_name = takes_name || option.names == "NAME" || option.names == "[NAME]";
    }
    if (!command.subcommands.empty()) {
      fmt::print("    \"{} \") words=\"{}\" ;;\n", words, names_of(command.subcommands));
      return;
    }
    fmt::print("    \"{} \"*) flags=\"{}\"{} ;;\n", words, flags,
               takes_name
                   ? R"(; ((COMP_CWORD > 2)) || words=$("$1" list 2>/dev/null | sed '1d; s/ .*//'))"
                   : "");
  });
  fmt::print(R"(  esac
  [[ $word != -* ]] || words="$flags --help"
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _bulkhead bulkhead
)");
  return 0;
}

}  // namespace

Command generate_command() {
  return {.name = "generate",
          .summary = "Print the man page, or completions for a shell",
          .subcommands = {{"man", "Print the man page", {}, print_man_page},
                          {"bash", "Print completions for bash", {}, print_completions}}};
}

}  // namespace bulkhead::cli
