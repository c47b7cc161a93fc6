// A task that is a command.
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "isolation/posix/line_splitter.hpp"
#include "wrappers/host/json_values.hpp"
#include "wrappers/host/pipeline.hpp"

namespace bulkhead::host {
namespace {

/// A file that a command can open by name, and that no crash leaves behind.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content) {
    posix::write_all(file_, content, "a task's file");
  }

  [[nodiscard]] std::string path() const {
    return fmt::format("/proc/{}/fd/{}", getpid(), file_.get());
  }

  [[nodiscard]] std::string read(std::size_t most) const {
    std::string content(most, '\0');
    content.resize(posix::checked(pread(file_.get(), content.data(), most, 0), "cannot read it"));
    return content;
  }

 private:
  posix::Descriptor file_{posix::checked(memfd_create("task", MFD_CLOEXEC), "cannot make a file")};
};

std::string read_outputs(const MemoryFile& file) {
  try {
    const std::string text = file.read(longest_outputs + 1);
    if (text.size() > longest_outputs) {
      throw std::runtime_error(fmt::format("over {} bytes", longest_outputs));
    }
    if (text.find_first_not_of(" \t\r\n") == std::string::npos) return "{}";
    const nlohmann::json outputs = parse_bounded(text);
    if (!outputs.is_object()) throw std::runtime_error("not a JSON object");
    return outputs.dump();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("what it wrote to $BULKHEAD_OUTPUTS is {}", error.what()));
  }
}

class CommandTask final : public PipelineTask {
 public:
  CommandTask(posix::Launch launch, Environment& environment)
      : launch_(std::move(launch)), environment_(environment) {}

  bool run(Attempt& attempt) override {
    const MemoryFile inputs(attempt.inputs);
    const MemoryFile outputs("");
    posix::Launch launch = launch_;
    launch.variables =
        posix::Variables({{"BULKHEAD_PIPELINE", std::string(view(attempt.raw.pipeline))},
                          {"BULKHEAD_ITERATION", std::to_string(attempt.raw.iteration)},
                          {"BULKHEAD_ATTEMPT", std::to_string(attempt.raw.number)},
                          {"BULKHEAD_SCHEDULED", std::to_string(attempt.raw.scheduled / 1000)},
                          {"BULKHEAD_INPUTS", inputs.path()},
                          {"BULKHEAD_OUTPUTS", outputs.path()}});
    launch.variables.insert(launch_.variables.begin(), launch_.variables.end());
    posix::Child child(launch);
    child.input = {};
    std::string last_error;
    const int status = watch(child, attempt, last_error);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EX_TEMPFAIL) return false;
    if (status != 0) {
      throw std::runtime_error(fmt::format("the command {}{}{}", posix::describe_end(status),
                                           last_error.empty() ? "" : ": ", last_error));
    }
    attempt.outputs = read_outputs(outputs);
    return true;
  }

 private:
  int watch(posix::Child& child, Attempt& attempt, std::string& last_error) {
    posix::LineSplitter output(longest_line,
                               [&](auto line) { environment_.log(0, Level::info, line); });
    posix::LineSplitter error(longest_line, [&](auto line) {
      environment_.log(0, Level::warn, line);
      if (!line.empty()) last_error = line;
    });
    for (;;) {
      std::array<pollfd, 3> events{{{output.has_ended() ? -1 : child.output.get(), POLLIN, 0},
                                    {error.has_ended() ? -1 : child.error.get(), POLLIN, 0},
                                    {child.ending().get(), POLLIN, 0}}};
      poll(events.data(), events.size(), 50);
      output.read(child.output);
      error.read(child.error);
      if (const auto status = child.status()) {
        output.finish(child.output);
        error.finish(child.error);
        return *status;
      }
      if (attempt.stop && !attempt.saw_stop.exchange(true)) child.signal(SIGTERM);
      if (attempt.kill) child.signal(SIGKILL);
    }
  }

  posix::Launch launch_;
  Environment& environment_;
};

}  // namespace

std::unique_ptr<PipelineTask> make_command_task(posix::Launch launch, Environment& environment) {
  return std::make_unique<CommandTask>(std::move(launch), environment);
}

}  // namespace bulkhead::host
