// The fast paths for the usual `get` and `set` of state in memory, and for the usual emit outside a
// batch: on the default stream, along its only route, with room in the open batch. One call takes
// the tuple from a plugin to the next plugin or into a channel. Any other call falls back to the
// general path before it has had any effect. Nothing here can fail or wait, so the active context
// is not switched to the server's in between.
#pragma once

#include "wrappers/host/services.hpp"

namespace bulkhead::engine {

class BoltTask;
class SpoutTask;

/// The table of calls that is compiled for the task's kind, route and number of fields.
host::CallTable choose_calls(BoltTask& task);
host::CallTable choose_calls(SpoutTask& task);

}  // namespace bulkhead::engine
