#pragma once

#include <bulkhead/bulkhead.hpp>
#include <system_error>
#include <thread>

namespace bulkhead::builtins {

/// Calls `step` until it throws no std::system_error, and shows the error as trouble meanwhile. A
/// full disk says nothing against a record.
template <class Step>
void wait_out_errors(const Context& context, Step step) {
  bool is_troubled = false;
  for (;;) {
    try {
      step();
      break;
    } catch (const std::system_error& error) {
      if (context.stop_requested()) throw;
      is_troubled = true;
      context.set_trouble(error.what() + std::string("; waiting to try again"));
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
  }
  if (is_troubled) context.set_trouble("");
}

}  // namespace bulkhead::builtins
