#pragma once

#include <functional>

namespace bulkhead::isolation {

/// Calls `body` as if nothing had called this, so far as any unwinder can tell. An exception from a
/// static constructor then finds no handler, and ends in its own libstdc++'s std::terminate, which
/// prints it. A handler of the host's would leave the loader locked, if it could be reached at all.
void call_as_outermost(const std::function<void()>& body);

}  // namespace bulkhead::isolation
