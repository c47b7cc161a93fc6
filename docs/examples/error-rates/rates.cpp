#include <re2/re2.h>

#include <bulkhead/bulkhead.hpp>
#include <ctime>

/// Reads a line of the common or the combined log format.
class Parse : public bulkhead::Bolt {
 public:
  void execute(const bulkhead::Tuple& input, bulkhead::Collector& out) override {
    const auto line = input.get<std::string_view>("line");
    std::string when;
    int status = 0;
    std::tm parts{};
    if (!RE2::PartialMatch({line.data(), line.size()}, format_, &when, &status) ||
        strptime(when.c_str(), "%d/%b/%Y:%H:%M:%S %z", &parts) == nullptr) {
      // Throwing would take the whole topology back to its checkpoint.
      out.stream("unparsed").emit(line);
      return;
    }
    const long offset = parts.tm_gmtoff;
    out.emit((timegm(&parts) - offset) * 1000, status);
  }

 private:
  RE2 format_{R"re(^\S+ \S+ .*? \[([^\]]+)\] "(?:[^"\\]|\\.)*" (\d{3}) )re", RE2::Latin1};
};
BULKHEAD_BOLT(Parse, "parse", "time", "status");
BULKHEAD_STREAM(Parse, "unparsed", "line");

class Rate : public bulkhead::WindowedBolt {
 public:
  bulkhead::Windowing prepare_windows(bulkhead::Context& context) override {
    const auto lag = context.config().get<std::chrono::milliseconds>("lag");
    return bulkhead::Windowing::tumbling(std::chrono::minutes(1)).event_time("time", lag);
  }

  void execute_window(const bulkhead::Window& window, bulkhead::Collector& out) override {
    std::size_t errors = 0;
    for (const bulkhead::Tuple& request : window) errors += request.get<int>("status") >= 500;
    const std::time_t start = window.start_time() / 1000;
    std::tm parts{};
    std::array<char, 32> minute{};
    std::strftime(minute.data(), minute.size(), "%FT%RZ", gmtime_r(&start, &parts));
    out.emit(minute.data(), window.size(), errors, static_cast<double>(errors) / window.size());
  }
};
BULKHEAD_BOLT(Rate, "rate", "minute", "requests", "errors", "rate");
BULKHEAD_STREAM(Rate, "late", "time", "status");
BULKHEAD_CONFIG(Rate, "lag", "duration", "10s");
