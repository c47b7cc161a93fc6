#include "tests/support/daemon.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

namespace bulkhead::test {

Daemon::Daemon(Strings flags, Strings wrapper) : command_(std::move(wrapper)) {
  std::ranges::move(command({"serve", "--listen", "127.0.0.1:0", "--state-dir", state()}),
                    std::back_inserter(command_));
  std::ranges::move(flags, std::back_inserter(command_));
  start();
}

void Daemon::start() {
  process_ = std::make_unique<Process>(command_);
  process_->await_err(", with state in");
  host_ = address_in(said());
}

void Daemon::keep_port() { *std::next(std::ranges::find(command_, "--listen")) = host_; }

void Daemon::stop(int signal) {
  process_->signal(signal);
  process_->wait();
}

void Daemon::restart(int signal) {
  stop(signal);
  start();
}

Launch Daemon::launch() const {
  return {.environment = {"BULKHEAD_HOST=" + host_,
                          "BULKHEAD_TOKEN_FILE=" + (state() / "token").string()}};
}

Result Daemon::call(Strings arguments) const { return bulkhead(std::move(arguments), launch()); }

json Daemon::ask(Strings arguments) const {
  arguments.emplace_back("--json");
  return json::parse(run_checked(command(std::move(arguments)), launch()));
}

json Daemon::submit(const fs::path& path, Strings more) const {
  more.insert(more.begin(), {"submit", path});
  return ask(std::move(more));
}

json Daemon::await(const std::string& name,
                   const std::function<bool(const json&)>& condition) const {
  json now;
  if (eventually([&] { return condition(now = status(name)); })) return now;
  throw std::runtime_error(fmt::format("waited in vain, at {}\n{}", now.dump(2), log(name)));
}

void Daemon::await_log(const std::string& name, const std::string& text, std::size_t times) const {
  if (eventually([&] { return count_of(text, log(name)) >= times; })) return;
  throw std::runtime_error(fmt::format("the log never had \"{}\":\n{}", text, log(name)));
}

posix::Descriptor Daemon::connect() const {
  posix::Descriptor connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const auto port = static_cast<std::uint16_t>(std::stoi(host_.substr(host_.find(':') + 1)));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  posix::checked(
      ::connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
      "connect");
  return connection;
}

std::pair<int, std::string> Daemon::http(const std::string& method, const std::string& target,
                                         const std::string& body) const {
  Strings curl{"curl",
               "-sS",
               "--noproxy",
               "*",
               "-w",
               "%{http_code}",
               "-X",
               method,
               "-H",
               "Authorization: Bearer " + token(),
               "http://" + host_ + target};
  if (!body.empty()) curl.insert(curl.end(), {"--data-binary", "@-"});
  const std::string out = run_checked(curl, {.input = body});
  return {std::stoi(out.substr(out.size() - 3)), out.substr(0, out.size() - 3)};
}

std::string address_in(const std::string& said) {
  const std::size_t at = said.rfind("127.0.0.1:", said.find(", with state in"));
  return said.substr(at, said.find(',', at) - at);
}

std::string chain(const std::string& name, const Strings& libraries, const Strings& components,
                  const std::string& more) {
  std::string yaml = fmt::format("name: {}\n{}\n", name, more);
  json paths = json::array();
  for (const std::string& library : libraries) paths.push_back(plugin(library));
  if (!libraries.empty()) yaml += fmt::format("bundle: {{libraries: {}}}\n", paths.dump());
  const auto id = [&](std::size_t i) {
    return components[i].substr(4, components[i].find(',') - 4);
  };
  std::string streams = "streams:\n";
  yaml += fmt::format("spouts:\n  - {{{}}}\nbolts:\n", components.at(0));
  for (std::size_t i = 1; i < components.size(); ++i) {
    yaml += fmt::format("  - {{{}}}\n", components[i]);
    streams += fmt::format("  - {{from: {}, to: {}}}\n", id(i - 1), id(i));
  }
  return yaml + streams;
}

Result run_yaml(const std::string& yaml, Strings more, const Launch& launch) {
  const Folder folder;
  more.insert(more.begin(), {"run", folder.write("topology.yaml", yaml)});
  return bulkhead(std::move(more), launch);
}

}  // namespace bulkhead::test
