#include "daemon/engine/task.hpp"

#include <fmt/format.h>

#include "daemon/engine/bolt_task.hpp"

namespace bulkhead::engine {
namespace {

constexpr std::uint64_t complaints_per_period = 10;
constexpr std::chrono::seconds complaint_period{10};

const Target& choose(Route& route, Values values) {
  const std::size_t count = route.targets.size();
  if (count == 1) return route.targets.front();
  if (route.grouping == config::Grouping::fields) {
    return route.targets[task_for(hash_key(values.data(), route.source.key), count)];
  }
  if (++route.turn == count) route.turn = 0;
  return route.targets[route.turn];
}

}  // namespace

Task::Task(const TaskSetup& setup)
    : id_(setup.id),
      definition_(setup.component),
      control_(setup.control),
      lane_(setup.lane),
      states_(key_, setup.key_shape) {}

void Task::send(std::uint32_t stream, Values values, std::size_t size, Links links) {
  emitted_.add();
  for (Route& route : outputs_[stream].routes) {
    const Target& target = choose(route, values);
    if (target.channel == nullptr) {
      target.task->execute(route.source, values.data(), links);
      continue;
    }
    const std::size_t total = sizeof(Record) + links.size_bytes() + size;
    std::byte* place = target.channel->reserve(total);
    if (place == nullptr) place = lane_.reserve(*target.channel, total, id_.vertex);
    auto* record = new (place) Record{total, links.size()};
    for (Link* copy = record->links().data(); Link & link : links) {
      *copy = {link.root, lane_.new_id()};
      link.sum ^= copy++->sum;
    }
    copy_values(values, record->payload());
  }
}

void Task::refuse_emit(std::uint32_t stream, std::size_t count) const {
  if (!running_)
    throw std::runtime_error("nothing can be emitted before the start or after the end");
  if (stream >= outputs_.size())
    throw std::runtime_error(fmt::format("no stream number {}", stream));
  const bh_stream& shape = *outputs_[stream].stream;
  std::vector<std::string_view> fields;
  for (const bh_text field : std::span(shape.fields, shape.field_count)) {
    fields.push_back(host::view(field));
  }
  throw std::runtime_error(fmt::format("emitted {} value{} on stream \"{}\", which declares [{}]",
                                       count, count == 1 ? "" : "s", host::view(shape.name),
                                       fmt::join(fields, ", ")));
}

void Task::check_content_size(Values values, std::size_t size) const {
  // The fields' own records and padding do not count, so a line of exactly the limit fits.
  const std::size_t overhead = values.size() * (sizeof(bh_value) + 7);
  control_.options.tuple_bytes.enforce(size - std::min(size, overhead), "a tuple");
}

host::StreamUse Task::find_stream(std::string_view name) {
  for (std::uint32_t i = 0; i < outputs_.size(); ++i) {
    if (host::view(outputs_[i].stream->name) == name) {
      return {i, static_cast<std::uint32_t>(outputs_[i].routes.size())};
    }
  }
  throw std::runtime_error(
      fmt::format("the class has no stream \"{}\"; declare it with BULKHEAD_STREAM", name));
}

bool Task::post(host::Posted call) {
  const std::lock_guard lock(mutex_);
  if (closed_) return false;
  posts_.push_back(std::move(call));
  ++posts_waiting_;
  lane_.bell().ring();
  return true;
}

void Task::run_posted() {
  if (posts_waiting_ == 0) return;
  std::vector<host::Posted> calls;
  {
    const std::lock_guard lock(mutex_);
    calls.swap(posts_);
  }
  run_each(calls, false);
}

void Task::run_each(const std::vector<host::Posted>& calls, bool cancelled) {
  for (const host::Posted& call : calls) {
    try {
      call(cancelled);
    } catch (const std::exception& error) {
      complain(host::Level::error, fmt::format("a posted call failed: {}", error.what()));
    }
    --posts_waiting_;
  }
}

void Task::close() {
  running_ = false;
  std::vector<host::Posted> calls;
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    calls.swap(posts_);
    log_suppressed();
  }
  run_each(calls, true);
  try {
    if (component() != nullptr) component()->close();
  } catch (const std::exception& error) {
    control_.surroundings.log(id_, host::Level::error,
                              fmt::format("failed while closing: {}", error.what()));
  }
}

void Task::fail_run(std::string_view call, std::string_view reason) {
  running_ = false;
  control_.fail(fmt::format("{} \"{}\" failed in {}: {}", to_string(definition_.role),
                            definition_.id.text, call, reason));
}

void Task::request_finish() {
  control_.signal([&](Signals& signals) { signals.stop_wanted = true; });
}

void Task::give_up(std::string_view what) {
  // The first is always logged, even behind a flood of the failures that led to it.
  const std::string text = fmt::format("gave up on {}", what);
  if (control_.given_up++ < complaints_per_period) {
    control_.surroundings.log(id_, host::Level::error, text);
  } else {
    complain(host::Level::error, text);
  }
}

void Task::complain(host::Level level, std::string_view text) {
  if (control_.halted) return;
  const std::lock_guard lock(mutex_);
  if (const Clock::time_point now = Clock::now(); now >= quiet_from_) {
    log_suppressed();
    quiet_from_ = now + complaint_period;
  }
  if (++complaints_ <= complaints_per_period) control_.surroundings.log(id_, level, text);
}

void Task::log_suppressed() {
  if (const std::uint64_t count = std::exchange(complaints_, 0); count > complaints_per_period) {
    control_.surroundings.log(
        id_, host::Level::warn,
        fmt::format("{} more failures were not logged", count - complaints_per_period));
  }
}

void Task::add_statistics(Statistics& total) {
  total.executed += executed_.get();
  total.emitted += emitted_.get();
  total.acked += acked_.get();
  total.failed += failed_;
  metrics_.add_to(total.metrics);
}

}  // namespace bulkhead::engine
