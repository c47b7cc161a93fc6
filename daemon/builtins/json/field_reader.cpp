#include "field_reader.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "timestamp.hpp"

namespace bulkhead::builtins {
namespace {

using simdjson::dom::element_type;

/// A tuple's values may be nested 64 deep, and later bolts need room to wrap theirs.
constexpr std::size_t most_levels_of_any = 60;
/// From here on a double skips integers.
constexpr double exact_double_limit = 0x1p53;
constexpr double integer_limit = 0x1p63;
constexpr std::size_t longest_quote = 60;

bh_value integer_value(std::int64_t number) { return {BH_INTEGER, 0, {.integer = number}}; }
bh_value double_value(double number) { return {BH_DOUBLE, 0, {.real = number}}; }
bh_value bool_value(bool flag) { return {BH_BOOL, 0, {.integer = flag ? 1 : 0}}; }
bh_value string_value(std::string_view text) { return detail::make_text(BH_STRING, text); }

/// JSON has one type of number, so 12.0 is as whole as 12.
std::optional<std::int64_t> whole_number(simdjson::dom::element element) {
  if (element.type() == element_type::INT64) return element.get_int64().value_unsafe();
  if (element.type() != element_type::DOUBLE) return std::nullopt;
  const double number = element.get_double().value_unsafe();
  if (std::abs(number) >= exact_double_limit || number != std::trunc(number)) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

std::int64_t milliseconds_of(double seconds) {
  // Rounded to microseconds first, since a double has 0.123 only nearly.
  const double milliseconds = std::floor(std::round(seconds * 1e6) / 1e3);
  return static_cast<std::int64_t>(
      std::clamp(milliseconds, -exact_double_limit, exact_double_limit));
}

/// Whether the number would be a recent time as seconds. As milliseconds it is in early 1970.
bool looks_like_seconds(std::int64_t number, std::int64_t present_seconds) {
  constexpr std::int64_t year = std::chrono::seconds(std::chrono::years(1)).count();
  return number > present_seconds - 20 * year && number < present_seconds + 2 * year;
}

std::string describe_element(simdjson::dom::element element) {
  if (element.is_object()) return "an object";
  if (element.is_array()) return "an array";
  std::string text = simdjson::minify(element);
  if (text.size() > longest_quote) {
    std::size_t end = longest_quote;
    const auto continues_character = [](char c) { return (c & 0xc0) == 0x80; };
    while (continues_character(text[end])) --end;
    text = text.substr(0, end) + "...";
  }
  if (element.is_string()) return "the string " + text;
  return element.is_number() ? "the number " + text : text;
}

/// Keys are short, so a call of memcmp would cost more than the comparison.
bool is_same_key(std::string_view a, std::string_view b) {
  return a.size() == b.size() && std::ranges::mismatch(a, b).in1 == a.end();
}

std::optional<std::size_t> array_index(std::string_view key) {
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(key.begin(), key.end(), index);
  return error == std::errc() && end == key.end() ? std::optional(index) : std::nullopt;
}

}  // namespace

FieldReader::FieldReader(const Config& config)
    : root_{.label = "the text", .is_found = true},
      present_seconds_(std::chrono::system_clock::to_time_t(std::chrono::system_clock::now())) {
  const std::map<std::string, Kind> kinds{{"string", Kind::string},
                                          {"integer", Kind::integer},
                                          {"double", Kind::real},
                                          {"bool", Kind::boolean},
                                          {"timestamp", Kind::timestamp},
                                          {"any", Kind::any},
                                          {"milliseconds", Kind::milliseconds},
                                          {"seconds", Kind::seconds}};
  using Setting = std::tuple<std::string, std::string, bool, std::vector<std::string>>;
  for (const auto& [name, type, is_optional, path] : config.get<std::vector<Setting>>("fields")) {
    Step& step = add_path(path);
    std::string label = "field \"" + name + '"';
    if (path != std::vector{name}) label += " at " + step.label;
    step.fields.push_back({values_.size(), kinds.at(type), is_optional, std::move(label)});
    values_.emplace_back();
  }
  fill_buckets(root_);
}

std::size_t FieldReader::bucket_of(std::string_view key) {
  if (key.empty()) return 0;
  return (key.size() * 8 + static_cast<unsigned char>(key.front())) % bucket_count;
}

void FieldReader::fill_buckets(Step& step) {
  for (Step& next : step.next) {
    next.next_in_bucket = std::exchange(step.buckets.at(bucket_of(next.key)), &next);
    fill_buckets(next);
  }
}

FieldReader::Step& FieldReader::add_path(const std::vector<std::string>& path) {
  Step* step = &root_;
  std::string so_far;
  for (const std::string& key : path) {
    so_far += (so_far.empty() ? "" : ".") + key;
    const auto known = std::ranges::find(step->next, key, &Step::key);
    step = known != step->next.end()
               ? &*known
               : &step->next.emplace_back(Step{key, array_index(key), '"' + so_far + '"'});
  }
  return *step;
}

bool FieldReader::read(Element root, bool has_rounded_integers) {
  if (!items_.empty()) items_.clear();
  has_rounded_integers_ = has_rounded_integers;
  if (root.is_null()) return refuse(root_.label, "an object", root);
  root_.found = root;
  return read_below(root_);
}

[[gnu::flatten]] bool FieldReader::read_below(Step& step) {
  if (!find_next(step)) return false;
  for (Step& next : step.next) {
    for (const Field& field : next.fields) {
      bh_value& value = values_[field.position];
      if (next.is_found && !next.found.is_null()) {
        if (!convert(field, next.found, value)) return false;
      } else if (field.is_optional) {
        value = {};
      } else {
        return refuse(field.label, next.is_found ? " is null" : " is missing");
      }
    }
    if (!next.next.empty() && !read_below(next)) return false;
  }
  return true;
}

bool FieldReader::find_next(Step& step) {
  for (Step& next : step.next) next.is_found = false;
  if (!step.is_found || step.found.is_null()) return true;
  if (step.found.is_object()) {
    // Of a repeated key the last counts, as in jq, Python and JavaScript.
    const simdjson::dom::object object = step.found.get_object().value_unsafe();
    const auto end = object.end();
    for (auto member = object.begin(); member != end; ++member) {
      const std::string_view key = member.key();
      Step* next = step.buckets[bucket_of(key)];
      while (next != nullptr && !is_same_key(next->key, key)) next = next->next_in_bucket;
      if (next == nullptr) continue;
      next->found = member.value();
      next->is_found = true;
    }
    return true;
  }
  for (Step& next : step.next) {
    if (!next.index || !step.found.is_array())
      return refuse(step.label, next.index ? "an array" : "an object", step.found);
    next.is_found = step.found.at(*next.index).get(next.found) == simdjson::SUCCESS;
  }
  return true;
}

bool FieldReader::convert(const Field& field, Element element, bh_value& value) {
  switch (field.kind) {
    case Kind::string:
      if (!element.is_string()) return refuse(field.label, "a string", element);
      value = string_value(element.get_string().value_unsafe());
      return true;
    case Kind::integer:
      if (const std::optional<std::int64_t> number = whole_number(element)) {
        value = integer_value(*number);
        return true;
      }
      return refuse(field.label, "a 64-bit integer", element);
    case Kind::real:
      if (!element.is_number()) return refuse(field.label, "a number", element);
      value = double_value(element.get_double().value_unsafe());
      return true;
    case Kind::boolean:
      if (!element.is_bool()) return refuse(field.label, "true or false", element);
      value = bool_value(element.get_bool().value_unsafe());
      return true;
    case Kind::timestamp:
    case Kind::milliseconds:
    case Kind::seconds:
      return convert_timestamp(field, element, value);
    case Kind::any:
      break;
  }
  return convert_any(field, element, value, 0);
}

bool FieldReader::convert_timestamp(const Field& field, Element element, bh_value& value) {
  std::optional<std::int64_t> time;
  if (element.is_string()) {
    time = parse_timestamp(element.get_string().value_unsafe());
  } else if (field.kind == Kind::seconds && element.is_number()) {
    time = milliseconds_of(element.get_double().value_unsafe());
  } else {
    time = whole_number(element);
    if (time && field.kind == Kind::timestamp && looks_like_seconds(*time, present_seconds_)) {
      return refuse(field.label, " needs {type: timestamp, unit: seconds}, since " +
                                     describe_element(element) +
                                     " would be in 1970 as milliseconds");
    }
  }
  const bool is_in_seconds = field.kind == Kind::seconds;
  if (!time) {
    return refuse(field.label,
                  is_in_seconds ? "a timestamp such as 2026-01-31T12:00:00Z, or a number of seconds"
                                : "a timestamp such as 2026-01-31T12:00:00Z, or whole milliseconds",
                  element);
  }
  if (*time < earliest_timestamp || *time > latest_timestamp) {
    return refuse(field.label,
                  is_in_seconds ? "seconds within the years 0 to 9999"
                                : "milliseconds within the years 0 to 9999",
                  element);
  }
  value = integer_value(*time);
  return true;
}

bool FieldReader::convert_any(const Field& field, Element element, bh_value& value,
                              std::size_t level) {
  if (element.is_array() || element.is_object()) {
    if (level == most_levels_of_any) {
      return refuse(field.label, ": its nesting is over the limit of " +
                                     std::to_string(most_levels_of_any) + " levels");
    }
    std::vector<bh_value>& items = items_.emplace_back();
    if (element.is_array()) {
      const simdjson::dom::array array = element.get_array().value_unsafe();
      items.reserve(array.size());
      for (const Element item : array) {
        if (!convert_any(field, item, items.emplace_back(), level + 1)) return false;
      }
      value = detail::make(BH_LIST, items.size());
    } else {
      const simdjson::dom::object object = element.get_object().value_unsafe();
      items.reserve(2 * object.size());
      for (const auto [key, item] : object) {
        items.push_back(string_value(key));
        if (!convert_any(field, item, items.emplace_back(), level + 1)) return false;
      }
      value = detail::make(BH_MAP, items.size() / 2);
    }
    value.as.items = items.data();
  } else if (element.is_string()) {
    value = string_value(element.get_string().value_unsafe());
  } else if (element.type() == element_type::INT64) {
    value = integer_value(element.get_int64().value_unsafe());
  } else if (element.is_number()) {
    value = double_value(element.get_double().value_unsafe());
    if (element.type() == element_type::UINT64 ||
        (has_rounded_integers_ && std::abs(value.as.real) >= integer_limit)) {
      return refuse(field.label, "a 64-bit integer", element);
    }
  } else {
    value = element.is_bool() ? bool_value(element.get_bool().value_unsafe()) : bh_value{};
  }
  return true;
}

bool FieldReader::refuse(std::string_view label, std::string_view what) {
  failure_.assign(label).append(what);
  return false;
}

bool FieldReader::refuse(std::string_view label, std::string_view expected, Element found) {
  return refuse(label,
                ": expected " + std::string(expected) + ", found " + describe_element(found));
}

}  // namespace bulkhead::builtins
