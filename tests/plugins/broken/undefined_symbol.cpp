#include "../answer.hpp"

namespace missing {
int function(double);
}

int call_it() { return missing::function(1); }
ANSWER(call_it, "broken");
