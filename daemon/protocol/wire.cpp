#include "daemon/protocol/wire.hpp"

#include "config/component.hpp"
#include "config/log_level.hpp"
#include "config/node_json.hpp"

namespace bulkhead::protocol {
namespace {

using nlohmann::json;

/// Above that of any value that is small enough to be tapped.
constexpr config::Limit deepest_message{"message-depth", 512};
constexpr std::size_t longest_identifier = 256;

template <class Message>
std::string encode_message(const Message& message) {
  json line{{"topology", message.topology}};
  std::visit(
      [&](const auto& body) {
        line["tag"] = body.tag;
        line["body"] = write_json(body);
      },
      message.body);
  return config::dump_json(line) + '\n';
}

json parse_message(std::string_view text) {
  try {
    return config::parse_json(text, deepest_message);
  } catch (const std::runtime_error&) {
    // The parser's own text would quote the message, which may hold a secret.
    throw Malformed("it is not JSON, or is nested too deeply");
  }
}

template <class Message>
Message decode_message(const json& line) {
  using Body = typename Message::Body;
  if (!line.is_object() || !line.contains("topology") || !line["topology"].is_string() ||
      !line.contains("tag") || !line["tag"].is_string() || !line.contains("body"))
    throw Malformed("it lacks a topology, a tag or a body");
  const std::string tag = line["tag"];
  std::optional<Body> body;
  boost::mp11::mp_for_each<Body>([&]<class Kind>(const Kind&) {
    if (tag == Kind::tag) body = read_json<Kind>(line["body"]);
  });
  if (!body) throw Malformed("its tag is unknown");
  return {line["topology"].get<std::string>(), std::move(*body)};
}

/// An id or a metric's name goes into lines of the log and into labels for Prometheus as it is.
void check_identifier(std::string_view text) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  if (text.size() > longest_identifier || !std::ranges::all_of(text, is_allowed))
    throw Malformed("an id or a name in it is not valid");
}

template <class Counted>
void check_names(const std::vector<Counted>& all) {
  for (const Counted& counted : all) {
    check_identifier(counted.id);
    for (const auto& [name, value] : counted.metrics) check_identifier(name);
  }
}

}  // namespace

std::string encode(const Order& order) { return encode_message(order); }
std::string encode(const Event& event) { return encode_message(event); }

Order decode_order(std::string_view line) {
  // A definition may be nested as deeply as the daemon's limit allows.
  return decode_message<Order>(json::parse(line, nullptr, false));
}

Event decode_event(std::string_view line) {
  if (line.size() >= longest_event) throw Malformed("it is too long");
  // An idle worker sends nothing else.
  static const std::string heartbeat = encode(Event{"", event::Heartbeat{}});
  if (line == std::string_view(heartbeat).substr(0, heartbeat.size() - 1))
    return {"", event::Heartbeat{}};
  auto event = decode_message<Event>(parse_message(line));
  if (const auto* log = std::get_if<event::Log>(&event.body)) {
    if (!config::parse_level(log->level)) throw Malformed("its log level is unknown");
    check_identifier(log->component);
  } else if (const auto* counts = std::get_if<event::Counts>(&event.body)) {
    check_names(counts->components);
    check_names(counts->pipelines);
  }
  return event;
}

Fault decode_fault(std::string_view message) {
  // A signal handler has copied names into it that need not be UTF-8.
  const std::string repaired = json::parse(config::dump_json(message));
  const json written = parse_message(repaired);
  if (!written.contains("kind")) throw Malformed("\"kind\" is missing");
  return read_json<Fault>(written, MissingMembers::defaulted);
}

}  // namespace bulkhead::protocol
