// The entry point of libbulkhead-symbolizer.so, which turns a crash's addresses into names.
#pragma once

#include "daemon/protocol/messages.hpp"

namespace bulkhead::worker {

/// Fills in each frame's function and source line, as far as its file tells. This parses users'
/// files, so it runs in a worker that has no other job.
using Symbolize = void(std::vector<protocol::Frame>& frames);
constexpr const char* symbolize_symbol = "bulkhead_symbolize";

}  // namespace bulkhead::worker
