#include "start.hpp"

#include <cctz/time_zone.h>

#include <algorithm>

namespace bulkhead::builtins::kafka {

std::int64_t parse_start(const std::string& setting, std::string text) {
  const std::string as_written = text;
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  if (text == "EARLIEST") return RD_KAFKA_OFFSET_BEGINNING;
  if (text == "LATEST") return RD_KAFKA_OFFSET_END;
  // A shorter number is more likely a year, a date or seconds.
  if (text.size() >= 12 && text.size() <= 13 && text.find_first_not_of("0123456789") == text.npos)
    return std::stoll(text);
  constexpr std::size_t date_size = 10;
  if (text.size() > date_size && text[date_size] == ' ') text[date_size] = 'T';
  for (const char* format : {"%E4Y-%m-%dT%H:%M:%E*S %Ez", "%E4Y-%m-%dT%H:%M:%E*S",
                             "%E4Y-%m-%dT%H:%M %Ez", "%E4Y-%m-%dT%H:%M", "%E4Y-%m-%d"}) {
    cctz::time_point<std::chrono::milliseconds> time;
    if (cctz::parse(format, text, cctz::utc_time_zone(), &time))
      return std::max<std::int64_t>(time.time_since_epoch().count(), 0);
  }
  throw Error(setting +
              ": expected earliest, latest or a time such as 2026-03-01T12:00:00Z, found \"" +
              as_written + '"');
}

}  // namespace bulkhead::builtins::kafka
