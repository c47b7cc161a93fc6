#include "../answer.hpp"

extern "C" const char* a();

ANSWER(a, "chain-user");
