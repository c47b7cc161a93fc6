// The graph in the form that the hot path reads. It is built once and then only read.
#pragma once

#include <string>
#include <vector>

#include "config/topology.hpp"
#include "wrappers/host/component.hpp"

namespace bulkhead::engine {

class BoltTask;
class Channel;

/// Owns a stream's description for the ABI. The texts that it is given must outlive it.
class StreamShape {
 public:
  StreamShape(std::string_view component, std::string_view name, std::vector<bh_text> fields)
      : fields_(std::move(fields)),
        raw_{sizeof(bh_stream), static_cast<std::uint32_t>(fields_.size()), fields_.data(),
             host::text(name), host::text(component)} {}
  StreamShape(const StreamShape&) = delete;
  StreamShape& operator=(const StreamShape&) = delete;

  [[nodiscard]] const bh_stream& raw() const { return raw_; }

 private:
  std::vector<bh_text> fields_;
  bh_stream raw_;
};

/// An edge as seen from one of its producers.
struct Source {
  const bh_stream* stream;
  std::span<const std::size_t> key;
  std::uint32_t task_index;
};

struct Target {
  BoltTask* task;
  Channel* channel;  ///< null if the task is on the producer's lane
};

struct Route {
  Source source;
  config::Grouping grouping;
  std::vector<Target> targets;
  std::size_t turn;  ///< the last target of a shuffle
};

struct Output {
  const bh_stream* stream;
  std::vector<Route> routes;
};

}  // namespace bulkhead::engine
