#include "tests/peers/servers.hpp"

#include <arpa/inet.h>
#include <unistd.h>

#include <csignal>

#include "isolation/posix/descriptor.hpp"

namespace bulkhead::test {
namespace {

fs::path servers() { return source_dir() / "build/servers"; }

Strings java(const Strings& arguments) {
  Strings all{"java",
              "-Xmx512m",
              "-XX:+UseSerialGC",
              "-XX:TieredStopAtLevel=1",
              "-Djava.net.preferIPv4Stack=true",
              "-cp",
              (servers() / "kafka/*").string() + ":."};
  all.insert(all.end(), arguments.begin(), arguments.end());
  return all;
}

}  // namespace

int free_port() {
  // Below the ports that the kernel hands out, and apart from those of a test that runs beside
  // this.
  static int next = 10'000 + getpid() % 500 * 40;
  for (;; ++next) {
    const posix::Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address{AF_INET, htons(next), {htonl(INADDR_LOOPBACK)}};
    if (bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
      return next++;
  }
}

Broker::Broker(const std::string& more_settings) {
  folder_.write("server.properties",
                fmt::format(R"(process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{2}
listeners=PLAINTEXT://127.0.0.1:{0},SASL_PLAINTEXT://127.0.0.1:{1},CONTROLLER://127.0.0.1:{2},SSL://127.0.0.1:{3}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL
ssl.keystore.type=PEM
ssl.keystore.location=keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location=ca.pem
ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256
listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_app="open-sesame";
log.dirs=data
auto.create.topics.enable=false
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
broker.heartbeat.interval.ms=300
broker.session.timeout.ms=3000
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
log.cleaner.dedupe.buffer.size=2097152
{4}
)",
                            ports_[0], ports_[1], ports_[2], ports_[3], more_settings));
  folder_.write("keystore.pem",
                read_file(folder_ / "server.key") + read_file(folder_ / "server.pem"));
  // 16 bytes in Base64, which no other broker of this test has.
  const std::string cluster_id = fmt::format("{:A>21}g", ports_[0]);
  run_checked(
      java({"kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", "server.properties",
            "--add-scram", "SCRAM-SHA-256=[name=app,password=open-sesame]"}),
      {.folder = folder_.path()});
  run_checked(java({"com.sun.tools.javac.Main", "-proc:none", "-d", ".",
                    source_dir() / "tests/peers/kafka/Tool.java"}),
              {.folder = folder_.path()});
  start();
}

void Broker::start() {
  process_ = std::make_unique<Process>(java({"kafka.Kafka", "server.properties"}),
                                       Launch{.folder = folder_.path()});
  process_->await_err("Kafka Server started");
}

void Broker::stop(int signal) {
  process_->signal(signal);
  process_->wait();
}

std::string Broker::tool(Strings arguments) const {
  arguments.insert(arguments.begin(),
                   {"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "Tool", address()});
  return run_checked(java(arguments), {.folder = folder_.path()});
}

ObjectServer::ObjectServer() {
  folder_.write("s3.json",
                R"({"identities": [{"name": "node", "actions": ["Admin", "Read", "Write", "List"],
      "credentials": [{"accessKey": "node", "secretKey": "open-sesame"}]}]})");
  command_ = {servers() / "s3/bin/weed",
              "server",
              "-dir=.",
              "-ip=127.0.0.1",
              "-ip.bind=127.0.0.1",
              "-master.telemetry=false",
              "-master.electionTimeout=300ms",
              "-master.heartbeatInterval=100ms",
              "-master.volumeSizeLimitMB=1024",
              "-volume.max=20",
              "-volume.minFreeSpace=0",
              "-volume.preStopSeconds=0",
              "-s3",
              "-s3.config=s3.json",
              "-s3.port.iceberg=0"};
  for (const std::string_view part : {"master", "volume", "filer", "s3"}) {
    const int port = free_port();
    command_.insert(command_.end(), {fmt::format("-{}.port={}", part, port),
                                     fmt::format("-{}.port.grpc={}", part, free_port())});
    endpoint_ = fmt::format("http://127.0.0.1:{}", port);
  }
  start();
  request("PUT", "bundles");
}

void ObjectServer::start() {
  process_ = std::make_unique<Process>(command_, Launch{.folder = folder_.path()});
  if (!eventually([&] { return run(curl("GET", "")).status == 0; }))
    throw std::runtime_error(process_->err());
}

void ObjectServer::stop() {
  process_->signal(SIGKILL);
  process_->wait();
}

Strings ObjectServer::environment(const std::string& secret) const {
  return {"env",
          "-u",
          "AWS_SESSION_TOKEN",
          "no_proxy=*",
          "AWS_ENDPOINT_URL_S3=" + endpoint_,
          "AWS_REGION=us-east-1",
          "AWS_ACCESS_KEY_ID=node",
          "AWS_SECRET_ACCESS_KEY=" + secret};
}

Strings ObjectServer::curl(const std::string& method, const std::string& target) const {
  return {"curl",
          "-fsS",
          "--noproxy",
          "*",
          "--aws-sigv4",
          "aws:amz:us-east-1:s3",
          "-u",
          "node:open-sesame",
          "-H",
          "x-amz-content-sha256: UNSIGNED-PAYLOAD",
          "-X",
          method,
          endpoint_ + '/' + target};
}

std::string ObjectServer::request(const std::string& method, const std::string& target,
                                  const std::string& body) const {
  Strings arguments = curl(method, target);
  if (!body.empty())
    arguments.insert(arguments.end(),
                     {"-H", "Content-Type: application/octet-stream", "--data-binary", "@-"});
  return run_checked(arguments, {.input = body});
}

}  // namespace bulkhead::test
