// Its static constructor does not return while the file that HANG_WHILE names is there.
#include <thread>

#include "../answer.hpp"

namespace {

const bool loaded = [] {
  while (std::filesystem::exists(std::getenv("HANG_WHILE"))) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}();

bool is_loaded() { return loaded; }
ANSWER(is_loaded, "moody");

}  // namespace
