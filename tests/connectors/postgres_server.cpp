#include "tests/connectors/postgres_server.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::test {
namespace {

constexpr uid_t nobody = 65534;

/// Debian keeps the server's programs off the PATH.
std::string postgres_program(const std::string& name) {
  static const fs::path folder = lines_of(run_checked({"pg_config", "--bindir"})).at(0);
  return folder / name;
}

/// PostgreSQL refuses to run as root.
Strings unprivileged(Strings command) {
  const std::string id = std::to_string(nobody);
  if (geteuid() == 0)
    command.insert(command.begin(), {"setpriv", "--reuid", id, "--regid", id, "--clear-groups"});
  return command;
}

int unused_port() {
  const posix::Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* raw = reinterpret_cast<sockaddr*>(&address);
  posix::checked(bind(probe.get(), raw, size), "bind");
  posix::checked(getsockname(probe.get(), raw, &size), "getsockname");
  return ntohs(address.sin_port);
}

}  // namespace

PostgresServer::PostgresServer() : port_(unused_port()) {
  if (geteuid() == 0) posix::checked(chown(folder_.path().c_str(), nobody, nobody), "chown");
  fs::permissions(folder_.write("password", password), fs::perms::others_read,
                  fs::perm_options::add);
  run_checked(unprivileged({postgres_program("initdb"), "--pgdata=data", "--username=app",
                            "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8",
                            "--locale=C", "--no-sync"}),
              {.folder = folder_.path()});
  // What a killed process has written still reaches the disk, so it need not sync.
  std::ofstream(folder_ / "data/postgresql.conf", std::ios::app)
      << "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nfsync = off\n"
      << "dynamic_shared_memory_type = mmap\ntimezone = 'UTC'\nport = " << port_ << '\n';
  start();
}

PostgresServer::~PostgresServer() {
  if (!process_) return;
  process_->signal(SIGQUIT);
  eventually([this] { return process_->has_ended(); });
}

void PostgresServer::use_tls(const fs::path& certificate, const fs::path& key) const {
  for (const auto& [from, name] : {std::pair(certificate, "server.crt"), {key, "server.key"}}) {
    const fs::path copy = folder_ / "data" / name;
    fs::copy_file(from, copy);
    if (geteuid() == 0) posix::checked(chown(copy.c_str(), nobody, nobody), "chown");
  }
  sql("ALTER SYSTEM SET ssl = on");
  sql("SELECT pg_reload_conf()");
}

void PostgresServer::start() {
  const bool is_up = eventually([this] {
    // It refuses to start while a process of the one before has yet to end.
    if (!process_ || process_->has_ended()) {
      process_ =
          std::make_unique<Process>(unprivileged({postgres_program("postgres"), "-D", "data"}),
                                    Launch{.folder = folder_.path()});
    }
    return count_of("ready to accept connections", process_->err()) > 0;
  });
  if (!is_up) throw std::runtime_error("PostgreSQL does not start: " + process_->err());
}

void PostgresServer::kill() {
  // While it is stopped, it starts no child and frees no child's id.
  process_->signal(SIGSTOP);
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", process_->pid()));
  for (pid_t child = 0; children >> child;) ::kill(child, SIGKILL);
  process_->signal(SIGKILL);
  process_->wait();
  process_.reset();
}

std::string PostgresServer::url(const std::string& user) const {
  return fmt::format("postgresql://{}:tangerine%407%2Fx@127.0.0.1:{}/postgres", user, port_);
}

Result PostgresServer::psql(const std::string& statements) const {
  return run({postgres_program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", url()},
             {.input = statements, .environment = {"PGCLIENTENCODING=UTF8"}});
}

std::string PostgresServer::sql(const std::string& statements) const {
  Result result = psql(statements);
  if (result.status != 0) throw std::runtime_error(statements + ": " + result.err);
  if (result.out.ends_with('\n')) result.out.pop_back();
  return result.out;
}

}  // namespace bulkhead::test
