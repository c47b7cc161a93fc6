// What `check` knows of json-decode, aggregate and join, and the order of their mappings.
#include <nlohmann/json.hpp>

#include "config/drawing.hpp"
#include "config/graph.hpp"
#include "config/key_order.hpp"
#include "config/substitution.hpp"
#include "config/yaml.hpp"
#include "tests/support/catch.hpp"

namespace bulkhead::config::derived_fields_test {
namespace {

using nlohmann::json;
using Names = std::vector<std::string>;

const std::string shop = R"(name: t
spouts: [{id: lines}]
bolts:
  - {id: paired, className: join, config: {left: sums, right: orders, within: [-5s, 10m],
                                           select: {who: left.card, at: right.at}}}
  - {id: sums, className: aggregate,
     config: {window: {tumbling: 1m}, compute: {total: sum(amount), n: count}}}
  - {id: orders, className: json-decode, eventTime: {field: at},
     config: {fields: {card: string, amount: integer, at: timestamp}}}
  - {id: sink}
streams:
  - {from: paired, to: sink, grouping: {type: FIELDS, args: [at]}}
  - {from: lines, to: orders}
  - {from: orders, to: sums, grouping: {type: FIELDS, args: [card]}}
  - {from: sums, to: paired, grouping: {type: FIELDS, args: card}}
  - {from: orders, to: paired, grouping: {args: card, type: FIELDS}}
)";

Graph reconciled(const Node& root, Diagnostics faults = {}, std::vector<ClassInfo> classes = {}) {
  classes.push_back(
      {Role::spout, "lines", "default", "x.so", 0, {{"default", {"line"}}, {"two", {"a", "b"}}}});
  classes.push_back({Role::bolt, "sink", "default", "x.so", 0, {{"default", {}}}});
  for (const char* name : {"json-decode", "aggregate", "join"})
    classes.push_back({Role::bolt, name, std::string(builtin_namespace), "b.so", 0, {{"default"}}});
  return reconcile(read_topology(root, {}, faults), {{"default"}, classes}, faults);
}

/// With the first `from` replaced.
Node shop_with(const std::string& from = {}, const std::string& to = {}) {
  std::string yaml = shop;
  REQUIRE(yaml.find(from) != std::string::npos);
  return parse_yaml(yaml.replace(yaml.find(from), from.size(), to), "t.yaml", {});
}

Names fields_of(const Graph& graph, const std::string& id, const std::string& name = "default") {
  for (const auto& [component, type] : graph.vertices) {
    for (const DeclaredStream& stream : type.streams) {
      if (component.id.text == id && stream.name == name) return stream.fields;
    }
  }
  return {};
}

TEST_CASE("a window that sums is refused behind one that emits its results again") {
  const auto rolled_up = [](const std::string& function, const std::string& lateness) {
    return reconciled(parse_yaml(R"(name: t
spouts: [{id: lines, eventTime: {field: line}}]
bolts:
  - {id: minutes, className: aggregate,
     config: {window: {tumbling: 1m}, compute: {n: count}, allowedLateness: )" +
                                     lateness + R"(}}
  - {id: hours, className: aggregate, config: {window: {tumbling: 1h}, compute: {n: )" +
                                     function + R"((n)}}}
streams:
  - {from: lines, to: minutes, grouping: {type: GLOBAL}}
  - {from: minutes, to: hours, grouping: {type: GLOBAL}}
)",
                                 "t.yaml", {}));
  };
  CHECK_THROWS_WITH(rolled_up("sum", "1m"), has("would take a window of \"minutes\" twice"));
  CHECK_NOTHROW(rolled_up("max", "1m"));
  CHECK_NOTHROW(rolled_up("sum", "0s"));
}

TEST_CASE("built-ins' fields follow from their config and inputs, in YAML and in stored JSON") {
  const bool is_stored = GENERATE(false, true);
  const Graph graph = reconciled(
      is_stored ? decode(json::parse(encode_definition(shop_with()).dump())) : shop_with());
  CHECK(fields_of(graph, "orders") == Names{"card", "amount", "at"});
  CHECK(fields_of(graph, "orders", "failed") == Names{"text", "reason"});
  CHECK(fields_of(graph, "sums") == Names{"card", "start", "end", "total", "n"});
  CHECK(fields_of(graph, "sums", "late") == Names{"card", "amount", "at"});
  CHECK(fields_of(graph, "paired") == Names{"who", "at"});
  CHECK(fields_of(graph, "paired", "late") == Names{"input", "values"});
  CHECK(graph.edges.at(0).key == std::vector<std::size_t>{1});
  CHECK_THAT(draw_dot(graph, "t"), has("FIELDS at"));
}

TEST_CASE("each mistake in a deriving built-in is the only fault, and says what is wrong") {
  const auto [from, to, message] = GENERATE(table<std::string, std::string, std::string>({
      {"amount: integer", "amount: int", "no type \"int\"\n  did you mean \"integer\"?"},
      {"amount: integer", "amount: {type: integer, unit: seconds}", "only a timestamp has a unit"},
      {"amount: integer", "amount: [a]", "amount must be a type, or {path: a.b, type: TYPE}"},
      {"amount: integer", "amount: {path: a}", "fields: amount: type is missing"},
      {"amount: integer", "amount: {path: a..b, type: any}", "\"a..b\" is not a valid path"},
      {"amount: integer", "amount: {path: 'a[0]', type: any}", "as in items.0.price"},
      {"amount: integer", "amount: {path: [], type: any}", "path must have 1 to 64 steps"},
      {"{fields: {card: string, amount: integer, at: timestamp}}", "{}", "fields is missing"},
      {"{card: string, amount: integer, at: timestamp}", "[card]", "must be a mapping, not a list"},
      {"{card: string, amount: integer, at: timestamp}", "{}", "fields is empty"},
      {"{fields:", "{field: lien, fields:", "has no field \"lien\"\n  did you mean \"line\"?"},
      {"{fields:", "{maxbytes: 5, fields:", "did you mean \"maxBytes\"?"},
      {"to: orders}", "to: orders, grouping: {streamId: two}}", "holds the JSON: a, b"},
      {"{field: at}", "{field: ta}", "eventTime: it emits no field \"ta\""},
      {"at: timestamp", "at: string", "eventTime: the field \"at\" has the type string"},
      {"amount: integer", "amount: string",
       "sum needs numbers, and \"amount\" has the type string"},
      {"{args: card", "{args: at",
       R"("at" has the type integer, and "card" from "sums" has string)"},
      {"window: {tumbling: 1m},", "", "bolt \"sums\": config: window is missing"},
      {"{tumbling: 1m}", "1m", "window must be a mapping, not \"1m\"\n  write it like window: {"},
      {"tumbling: 1m", "tumbling: 0s", "window: tumbling must be a time of 1ms or more"},
      {"tumbling: 1m", "tumbling: 1m, session: 1s", "exactly one of tumbling, hopping and"},
      {"tumbling: 1m", "tumbling: 1m, every: 1s", "`every` can be used only with `hopping`"},
      {"tumbling: 1m", "hopping: 1m", "`hopping` needs `every`"},
      {"tumbling: 1m", "hopping: 1m, every: 2m", "`every` is longer than the window"},
      {"{window:", "{allowedLateness: -1s, window:", "allowedLateness must be 0, or a time"},
      {"sum(amount)", "sum(amuont)", "\"orders\" has no field \"amuont\"\n  did you mean \"amo"},
      {"sum(amount)", "avg(amount)", "no function \"avg\"\n  did you mean \"mean\"?"},
      {"sum(amount)", "sum", "total: sum needs a field"},
      {"sum(amount)", "sum(amount) + 1", "total must be a function of one field"},
      {"total: sum", "end: sum", "it would emit two fields \"end\""},
      {"total: sum", "card: sum", "it would emit two fields \"card\""},
      {", grouping: {type: FIELDS, args: [card]}", "", "is grouped by SHUFFLE, which gives it no"},
      {"args: [card]", "args: [crad]", "bolt \"orders\" emits no field \"crad\""},
      {"FIELDS, args: card", "GLOBAL", "by FIELDS with 1 field, and \"sums\" by GLOBAL"},
      {"FIELDS, args: card", "FIELDS, args: [card, n]", "\"sums\" by FIELDS with 2 fields"},
      {"left: sums", "left: sum", "no stream leads to it from \"sum\"\n  did you mean \"sums\"?"},
      {"left: sums", "left: orders", "left and right are both \"orders\""},
      {"right: orders,", "", "right is missing"},
      {"  - {from: lines",
       "  - {from: sums, to: paired, grouping: {streamId: late, type: FIELDS, args: card}}\n"
       "  - {from: lines",
       "it takes two streams from \"sums\""},
      {"[-5s, 10m]", "10m", "within must be a list"},
      {"[-5s, 10m]", "[10m]", "within must have two times"},
      {"[-5s, 10m]", "[-5s, -6s]", "within starts at -5s, which is after its end at -6s"},
      {"[-5s, 10m]", "[0, soon]", "each of within must be a time"},
      {"left: sums", "type: outer, left: sums", "expected one of: inner, left, anti"},
      {"left: sums", "type: anti, left: sums", "an anti join emits only left rows"},
      {"left.card", "sums.card", "who must be left.FIELD or right.FIELD"},
      {"right.at", "left.at", "its input \"sums\" has no field \"at\""},
      {"args: [at]", "args: [card]", "bolt \"paired\" emits no field \"card\""},
  }));
  INFO(to);
  try {
    reconciled(shop_with(from, to));
    FAIL("it was accepted");
  } catch (const Faults& faults) {
    CHECK_THAT(faults.what(), has(message));
    CHECK(faults.all().size() == 1);
  }
}

TEST_CASE("a join has no third input, and a window needs event time on each of its inputs") {
  CHECK_THROWS_WITH(
      reconciled(shop_with("streams:\n",
                           "streams:\n  - {from: lines, to: paired, grouping: {type: FIELDS, "
                           "args: line}}\n")),
      has("its input \"lines\" is neither left nor right") && has("\"lines\" has no event time"));
  CHECK_THROWS_WITH(reconciled(shop_with("eventTime: {field: at},", "")),
                    has("t.yaml:14:12: error: bolt \"sums\": its input \"orders\" has no event"));
  CHECK_THROWS_WITH(reconciled(shop_with("args: [card]", "args: [text], streamId: failed")),
                    has("bolt \"sums\": its input \"orders\" has no event time"));
  CHECK_THROWS_WITH(reconciled(shop_with("from: orders, to: sums", "from: paired, to: sums")),
                    has("form a cycle"));
}

TEST_CASE("a placeholder that is left open for a pack causes no fault elsewhere") {
  const auto [from, to] =
      GENERATE(table<std::string, std::string>({{"tumbling: 1m", "hopping: '${x}', every: 1s"},
                                                {"sum(amount)", "'sum(${x})'"},
                                                {"amount: integer", "amount: '${x}'"},
                                                {"left: sums", "left: '${x}'"},
                                                {"10m", "'${x}'"},
                                                {"args: [card]", "args: ['${x}']"},
                                                {"FIELDS, args: [card]", "'${x}', args: [card]"},
                                                {"{field: at}", "{field: '${x}'}"}}));
  INFO(to);
  const Node root = shop_with(from, to);
  Diagnostics faults;
  excuse_placeholders(root, faults);
  CHECK_NOTHROW(reconciled(root, faults));
}

TEST_CASE("a bundle's class with a built-in's name keeps its own fields and config") {
  const ClassInfo own{Role::bolt, "join", "default", "x.so", 0, {{"default", {"at", "own"}}}};
  const Graph graph = reconciled(shop_with("left: sums", "anything: 1"), {}, {own});
  CHECK(fields_of(graph, "paired") == Names{"at", "own"});
}

TEST_CASE("windows and joins are exactly-once by default, if their spouts can rewind") {
  const auto guarantee_of = [](const Node& root, std::vector<ClassInfo> classes = {}) {
    for (const char* name : {"file-lines", "kafka"}) {
      classes.push_back(
          {Role::spout, name, std::string(builtin_namespace), "b.so", 0, {{"default", {"line"}}}});
    }
    return reconciled(root, {}, classes).guarantee;
  };
  const auto reading = [](const std::string& spout) { return shop_with("{id: lines}]", spout); };
  const Node from_kafka = reading("{id: lines, className: kafka}]");
  CHECK(guarantee_of(from_kafka) == Guarantee::exactly_once);
  CHECK(guarantee_of(reading("{id: lines, className: file-lines, config: {path: a}}]")) ==
        Guarantee::exactly_once);
  for (const std::string other :
       {"{id: lines}]", "{id: lines, className: file-lines, config: {path: '-'}}]",
        "{id: lines, className: file-lines, config: {path: /dev/fd/63}}]",
        "{id: lines, className: kafka}]\nguarantee: at-least-once"})
    CHECK(guarantee_of(reading(other)) == Guarantee::at_least_once);

  const Node own_join = parse_yaml(
      "{name: t, spouts: [{id: kafka}], bolts: [{id: join}], streams: [{from: kafka, to: join}]}",
      "t.yaml", {});
  CHECK(guarantee_of(own_join, {{Role::bolt, "join", "default", "x.so", 0, {{"default"}}}}) ==
        Guarantee::at_least_once);
}

TEST_CASE("only the order of fields, compute and select makes another definition") {
  const json stored = encode_definition(shop_with());
  const auto is_changed_by = [&](const std::string& from, const std::string& to) {
    return encode_definition(shop_with(from, to)).dump() != stored.dump();
  };
  CHECK(is_changed_by("card: string, amount: integer", "amount: integer, card: string"));
  CHECK(is_changed_by("total: sum(amount), n: count", "n: count, total: sum(amount)"));
  CHECK(is_changed_by("who: left.card, at: right.at", "at: right.at, who: left.card"));
  CHECK_FALSE(is_changed_by("left: sums, right: orders", "right: orders, left: sums"));

  const Node other = parse_yaml(
      "{config: {fields: {b: 1, a: 2}}, bolts: [{id: own, config: {fields: {b: 1, a: 2}}}]}", "t",
      {});
  CHECK(encode_definition(other).dump() ==
        R"({"bolts":[{"config":{"fields":{"a":2,"b":1}},"id":"own"}],)"
        R"("config":{"fields":{"a":2,"b":1}}})");
}

TEST_CASE("a definition that is posted as plain JSON keeps the order that its text has") {
  const std::string definition = R"({"bolts": [
    {"id": "own", "config": {"fields": {"z": 1, "y": 2}, "list": [{"a": [{}]}]}},
    {"config": {"window": {"z": 1, "b": 2}, "compute": {"z": {"b": 1}, "a": 2}}, "id": "aggregate"},
    {"className": "join", "config": {"select": {"m": 1, "z": 2, "a": 3}}}],
    "spouts": [{"config": {"select": {"q": 1}}}]})";
  const std::string text = R"({"manifest": {"bolts": [{}]}, "definition": )" + definition + "}";
  json request = json::parse(text);
  restore_key_order(request, text);
  const json expected = encode_definition(parse_yaml(definition, "t", {}));
  CHECK(request["definition"] == expected);
  CHECK(expected["bolts"][2]["config"]["select"].dump() ==
        R"({"$ordered":[["m",1],["z",2],["a",3]]})");
  restore_key_order(request, request.dump());
  CHECK(request["definition"] == expected);
}

}  // namespace
}  // namespace bulkhead::config::derived_fields_test
