#pragma once

#include "daemon/protocol/messages.hpp"

namespace bulkhead::worker {

/// Fills in each frame's function and source line, as far as its file tells. This parses users'
/// files, so it runs in a worker that has no other job.
void symbolize(std::vector<protocol::Frame>& frames);

}  // namespace bulkhead::worker
