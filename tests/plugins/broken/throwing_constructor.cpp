#include "../answer.hpp"

const int setting = []() -> int { throw std::runtime_error("no licence file"); }();

int read_setting() { return setting; }
ANSWER(read_setting, "broken");
