// Takes over half of a worker's reserve of static TLS.
#include "answer.hpp"

namespace {

[[gnu::tls_model("initial-exec")]] thread_local std::array<volatile char, SIZE> block;

int touch() { return block[0]; }
ANSWER(touch, "static-tls");

}  // namespace
