// Makes the bolt "exercise" of a function that does real work with a library and returns that
// library's version. Each input runs it on the task's thread and on two new ones at once.
#pragma once

#include <future>

#include "../answer.hpp"

std::string work_with_library();

inline std::string exercise() {
  auto first = std::async(std::launch::async, work_with_library);
  auto second = std::async(std::launch::async, work_with_library);
  std::string version = work_with_library();
  EXPECT(first.get() == version && second.get() == version);
  return version;
}
ANSWER(exercise, "exercise");
