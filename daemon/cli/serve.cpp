#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>

#include "config/daemon_settings.hpp"
#include "daemon/api/routes.hpp"
#include "daemon/cli/daemon_options.hpp"
#include "daemon/cli/project_options.hpp"
#include "daemon/node/token.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

struct ServeArguments {
  std::string config;
  config::DaemonSettings flags;
};

/// Flags win over the file.
config::DaemonSettings settle(const ServeArguments& arguments) {
  using Settings = config::DaemonSettings;
  const Settings& flags = arguments.flags;
  Settings settings =
      arguments.config.empty() ? Settings{} : config::read_daemon_settings(arguments.config);
  for (const auto member : {&Settings::listen, &Settings::state_dir, &Settings::token_file,
                            &Settings::secrets_dir, &Settings::repository}) {
    if (!(flags.*member).empty()) settings.*member = flags.*member;
  }
  if (!flags.backups.empty()) settings.backups = flags.backups;
  settings.limits.insert(settings.limits.end(), flags.limits.begin(), flags.limits.end());
  settings.allow_plaintext = settings.allow_plaintext || flags.allow_plaintext;
  return settings;
}

void prepare_process() {
  // A client that hangs up, or a file size limit, is an error of one request.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // The usual soft limit is below the number of connections alone.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur =
      std::max(descriptors.rlim_cur, std::min<rlim_t>(descriptors.rlim_max, 1 << 16));
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

int serve(const ServeArguments& arguments) {
  const config::DaemonSettings settings = settle(arguments);
  const api::Address address =
      settings.listen.empty() ? api::Address{} : api::Address::parse(settings.listen);
  const config::Limits limits = config::Limits::with(settings.limits);
  const fs::path state_dir = fs::weakly_canonical(fs::absolute(
      settings.state_dir.empty() ? default_state_dir() : fs::path(settings.state_dir)));
  prepare_process();

  supervisor::EventLoop loop;
  node::Node node(loop, {state_dir, settings.repository, settings.backups, limits,
                         secrets_folder(settings.secrets_dir)});
  node::Uploads uploads(node);
  const fs::path token_file =
      settings.token_file.empty() ? state_dir / "token" : fs::path(settings.token_file);
  if (settings.token_file.empty()) node::create_token(token_file);
  const api::Address bound = api::listen(
      loop, {.address = address,
             .allow_plaintext = settings.allow_plaintext,
             .token = node::read_token(token_file),
             .connections = limits.connections,
             .largest_body = 2 * limits.yaml_bytes.value + bundle::largest_manifest(limits),
             .routes = api::make_routes(node, uploads)});
  bool stopping = false;
  const auto signals = loop.on_signals({SIGINT, SIGTERM}, [&] {
    if (std::exchange(stopping, true)) std::_Exit(1);
    logs::print({"info", "draining; a second signal stops at once"});
    node.shut_down([&] { loop.stop(); });
  });
  node.restore();
  logs::print(
      {"info", fmt::format("listening on {}, with state in {}", bound.text(), state_dir.string())});
  loop.run();
  // Requests that are under way hold parts of the node, and all that must last is synced.
  logs::print({"info", "stopped"});
  std::_Exit(0);
}

}  // namespace

Command serve_command() {
  auto arguments = std::make_shared<ServeArguments>();
  config::DaemonSettings& flags = arguments->flags;
  return {"serve",
          "Run the daemon",
          {{"--config", &arguments->config, "PATH",
            "A YAML file of these settings, or a folder of such"},
           {"--listen", &flags.listen, "HOST:PORT",
            "Default 127.0.0.1:7470; port 0 takes any that is free"},
           {"--allow-plaintext", &flags.allow_plaintext, "", "Listen beyond loopback, unencrypted"},
           {"--state-dir", &flags.state_dir, "DIR", "Default ~/.local/state/bulkhead"},
           {"--token-file", &flags.token_file, "FILE",
            "Default: STATE-DIR/token, written at the first start"},
           {"--repository", &flags.repository, "URL",
            "A folder or file:// URL for bundles' files; default STATE-DIR/repository"},
           {"--backup", &flags.backups, "URL", "A further place to keep them in"},
           secrets_option(flags.secrets_dir),
           limit_option(flags.limits)},
          [arguments] { return serve(*arguments); }};
}

}  // namespace bulkhead::cli
