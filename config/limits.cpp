#include "config/limits.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>

namespace bulkhead::config {
namespace {

constexpr std::array all_limits{
    &Limits::bundle_bytes, &Limits::bundle_files, &Limits::yaml_bytes,  &Limits::yaml_depth,
    &Limits::components,   &Limits::tasks,        &Limits::tuple_bytes, &Limits::connections,
    &Limits::load_seconds, &Limits::log_bytes,    &Limits::log_rate,    &Limits::dead_letter_bytes};

using Units = std::initializer_list<std::pair<std::string_view, double>>;

std::optional<std::uint64_t> parse_quantity(std::string_view text, Units units, double most) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  std::string_view unit(end, text.end());
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  for (const auto& [name, factor] : units) {
    const double scaled = number * factor;
    if (name == unit && scaled >= 0 && scaled <= most) return std::llround(scaled);
  }
  return std::nullopt;
}

}  // namespace

std::string Limit::refusal(std::string_view what) const {
  return fmt::format("{0} is over the limit {1}={2}; raise it with --limit {1}=N", what, name,
                     value);
}

void Limit::enforce(std::uint64_t amount, std::string_view what) const {
  if (amount > value) throw std::runtime_error(refusal(what));
}

Limits Limits::with(const std::vector<std::string>& settings) {
  Limits limits;
  for (const std::string_view setting : settings) {
    const std::size_t equals = setting.find('=');
    const auto* member = std::ranges::find_if(all_limits, [&](auto candidate) {
      return (limits.*candidate).name == setting.substr(0, equals);
    });
    const auto value = parse_size(setting.substr(equals + 1));
    if (member == all_limits.end() || !value || *value == 0) {
      throw std::invalid_argument(
          fmt::format("--limit {}: expected a limit's name and a positive number, as in {}",
                      setting, fmt::join(Limits{}.settings(), ", ")));
    }
    (limits.**member).value = *value;
  }
  return limits;
}

std::vector<std::string> Limits::settings() const {
  std::vector<std::string> all;
  all.reserve(all_limits.size());
  for (const auto member : all_limits) {
    all.push_back(fmt::format("{}={}", (this->*member).name, (this->*member).value));
  }
  return all;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const Units units{{"", 1},         {"B", 1},        {"KiB", 0x1p10}, {"MiB", 0x1p20},
                    {"GiB", 0x1p30}, {"kB", 1e3},     {"KB", 1e3},     {"MB", 1e6},
                    {"GB", 1e9},     {"TiB", 0x1p40}, {"TB", 1e12}};
  return parse_quantity(text, units, 0x1p53);
}

std::optional<bool> parse_flag(const std::string& text) {
  constexpr std::array words{"false", "true", "no", "yes", "off", "on"};
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (strcasecmp(words[i], text.c_str()) == 0) return i % 2 == 1;
  }
  return std::nullopt;
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  // The bound keeps a deadline within the range of a nanosecond clock.
  const auto count = parse_quantity(
      text, {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 36e5}, {"d", 864e5}}, 3e12);
  if (!count) return std::nullopt;
  return std::chrono::milliseconds(*count);
}

}  // namespace bulkhead::config
