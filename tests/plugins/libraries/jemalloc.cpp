#include <jemalloc/jemalloc.h>

#include "exercise.hpp"

template <class Value>
Value setting(const char* name) {
  Value value{};
  std::size_t size = sizeof value;
  EXPECT(mallctl(name, static_cast<void*>(&value), &size, nullptr, 0) == 0);
  return value;
}

std::string work_with_library() {
  bool on = true;
  static const int started = mallctl("background_thread", nullptr, nullptr, &on, sizeof on);
  const auto before = setting<std::uint64_t>("thread.allocated");
  const std::vector<std::string> blocks(1'000, std::string(1'000, 'j'));
  EXPECT(started == 0 && setting<std::uint64_t>("thread.allocated") - before >= 1'000'000);
  return setting<const char*>("version");
}
