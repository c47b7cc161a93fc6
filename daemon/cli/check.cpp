#include <fmt/core.h>

#include "daemon/cli/in_place.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/cli/project_options.hpp"
#include "daemon/supervisor/worker_pool.hpp"

namespace bulkhead::cli {
namespace {

using supervisor::Job;

struct CheckArguments {
  std::string path;
  bool json = false;
  ProjectOptions project;
};

void try_loading(const supervisor::Deployment& deployment) {
  supervisor::EventLoop loop;
  supervisor::WorkerPool pool(loop, {});
  supervisor::Status status;
  Job job(pool, deployment.for_trial(), status, Job::Retry::never,
          {[](const logs::Entry&) {}, [&] { loop.stop(); }});
  job.start();
  loop.run();
  if (status.state != supervisor::State::finished) throw std::runtime_error(status.explanation());
}

int check(const CheckArguments& arguments) {
  const supervisor::Deployment deployment =
      deploy_in_place(arguments.path, arguments.project.resolve());
  try_loading(deployment);
  if (arguments.json) {
    print_json({{"name", deployment.name()}});
  } else {
    print_line(fmt::format("{} has no faults, and its libraries load", deployment.name()));
  }
  return 0;
}

}  // namespace

Command check_command() {
  auto arguments = std::make_shared<CheckArguments>();
  return Command{
      "check",
      "Report a topology's faults, and load its libraries without starting it",
      {path_option(&arguments->path), {"--json", &arguments->json, "", "Report as JSON"}},
      [arguments] { return check(*arguments); }}
      .with(arguments->project.options());
}

}  // namespace bulkhead::cli
