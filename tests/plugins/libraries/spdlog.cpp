#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <sstream>

#include "exercise.hpp"

std::string work_with_library() {
  // A second registration of one name throws, so this shows that the registry is not shared.
  static std::ostringstream shared;
  static const auto registered =
      spdlog::create<spdlog::sinks::ostream_sink_mt>("the-only-one", shared);
  spdlog::get("the-only-one")->info("{}", 1);

  std::ostringstream text;
  spdlog::logger own("own", std::make_shared<spdlog::sinks::ostream_sink_st>(text));
  own.set_pattern("%l %v");
  own.warn("{:.2f} {}", 2.5, fmt::format("{:>3}", "x"));
  EXPECT(text.str() == "warning 2.50   x\n");
  return fmt::format("{}.{}.{}", SPDLOG_VER_MAJOR, SPDLOG_VER_MINOR, SPDLOG_VER_PATCH);
}
