#include "daemon/engine/transport/emitter.hpp"

#include <fmt/format.h>

#include <numeric>

namespace bulkhead::engine {

using config::Grouping;

namespace {

constexpr auto all_rows = [] {
  std::array<std::uint8_t, most_rows_in_batch> indexes{};
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}();

}  // namespace

Emitter::Emitter(Setup setup)
    : outbox_(setup.outbox),
      probe_(setup.clock, setup.tap_wanted, std::move(setup.tap)),
      takes_rows_(setup.tuple_bytes.value >= BH_ROW_BYTES),
      vertex_(setup.vertex),
      task_index_(setup.task_index),
      tuple_bytes_(setup.tuple_bytes),
      fail_(std::move(setup.fail)) {}

std::optional<Reach> Emitter::enable_shortcut() {
  if (outputs_.empty() || outputs_[0].routes.size() != 1 || !outputs_[0].routes[0].picks_one())
    return std::nullopt;
  shortcut_route_ = outputs_[0].routes.data();
  shortcut_targets_ = shortcut_route_->targets.data();
  const auto is_queued = [](const Target& target) { return target.channel != nullptr; };
  takes_short_keys_ = shortcut_route_->grouping == Grouping::fields &&
                      shortcut_route_->key.size() == 1 &&
                      std::ranges::all_of(shortcut_route_->targets, is_queued);
  if (shortcut_route_->targets.size() > 1) return Reach::several;
  return shortcut_targets_->channel == nullptr ? Reach::one_call : Reach::one_channel;
}

inline void Emitter::deliver(Target& target, const OutputTuple& tuple, Links links) {
  if (is_stamping_) [[unlikely]] {
    deliver_stamped(target, tuple, links);
    return;
  }
  if (target.channel == nullptr) {
    target.gate->execute(target.input, tuple.values.data(), links);
    return;
  }
  const std::size_t size = Frame::size_for(links.size(), tuple.size);
  if (!target.channel->has_room(size)) outbox_.make_room(*target.channel, size, vertex_);
  write_frame(*target.channel, tuple.values, tuple.size, links);
  if (trace_ != nullptr) trace_->push_back(target.task_id);
}

void Emitter::deliver_stamped(Target& target, const OutputTuple& tuple, Links links) {
  if (target.channel == nullptr) {
    target.gate->execute_stamped(target.input, tuple.values.data(), links, stamp_);
    return;
  }
  const std::size_t size = Frame::size_for(links.size(), tuple.size + sizeof(Stamp));
  if (!target.channel->has_room(size)) outbox_.make_room(*target.channel, size, vertex_);
  std::byte* values =
      begin_frame(*target.channel, tuple.size + sizeof(Stamp), links, Frame::stamp_flag);
  copy_values(tuple.values, values);
  new (values + tuple.size) Stamp(stamp_);
  if (trace_ != nullptr) trace_->push_back(target.task_id);
}

[[gnu::flatten]] void Emitter::send(const OutputTuple& tuple, Links links) {
  if (probe_.is_observing()) [[unlikely]] {
    send_observed(tuple, links);
    return;
  }
  emitted_.add();
  for (Route& route : outputs_[tuple.stream].routes) {
    if (route.picks_one()) {
      route.turn = route.next_turn(tuple.values);
      deliver(route.targets[route.turn], tuple, links);
    } else {
      send_by_other_rules(route, tuple, links);
    }
  }
}

void Emitter::send_observed(const OutputTuple& tuple, Links links) {
  probe_.observe_emit(*outputs_[tuple.stream].stream, tuple.values, [&] { send(tuple, links); });
}

void Emitter::send_by_other_rules(Route& route, const OutputTuple& tuple, Links links) {
  const std::size_t count = route.targets.size();
  if (route.grouping == Grouping::partial_key) {
    const std::uint64_t hash = hash_key(tuple.values.data(), route.key);
    const std::size_t first = task_for(hash, count);
    const std::size_t second = (first + 1 + task_for(hash << 32, count - 1)) % count;
    const std::size_t lighter = route.loads[second] < route.loads[first] ? second : first;
    ++route.loads[lighter];
    deliver(route.targets[lighter], tuple, links);
    return;
  }
  if (route.grouping == Grouping::direct) {
    const std::uint32_t index = tuple.direct_to - route.targets.front().task_id;
    if (index < count) deliver(route.targets[index], tuple, links);
    return;
  }
  route.chosen.assign(count, route.custom ? 0 : 1);
  try {
    const bh_tuple view{sizeof(bh_tuple), task_index_, tuple.values.data(),
                        outputs_[tuple.stream].stream, stamp_.time};
    if (route.custom) route.custom->choose(view, route.chosen);
  } catch (const std::runtime_error& error) {
    fail_(links, fmt::format("its grouping: {}", error.what()));
    return;
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (route.chosen[i] != 0) deliver(route.targets[i], tuple, links);
  }
}

void Emitter::send_rows(std::span<const bh_row> rows) {
  emitted_.add(rows.size());
  while (!rows.empty()) {
    const std::uint32_t stream = rows.front().stream;
    const auto is_other = [stream](const bh_row& row) { return row.stream != stream; };
    const auto end = outputs_.size() == 1 ? rows.end() : std::ranges::find_if(rows, is_other);
    Output& output = outputs_[stream];
    for (Route& route : output.routes)
      send_rows(route, {rows.begin(), end}, output.stream->field_count);
    rows = {end, rows.end()};
  }
}

void Emitter::send_rows(Route& route, std::span<const bh_row> rows, std::size_t fields) {
  if (route.grouping == Grouping::all || (route.picks_one() && route.targets.size() == 1)) {
    for (Target& target : route.targets) {
      if (target.channel != nullptr) {
        write_rows(*target.channel, rows.data(), std::span(all_rows).first(rows.size()), fields);
      } else {
        target.gate->execute_rows(target.input, rows, is_stamping_);
      }
    }
  } else if (route.picks_one()) {
    share_out_rows(route, rows, fields);
  } else {
    for (const bh_row& row : rows) {
      if (is_stamping_) stamp_ = stamp_of(row);
      send_by_other_rules(route, {row.stream, {row.values, fields}, row.size},
                          origin_of(row).links());
    }
  }
}

void Emitter::share_out_rows(Route& route, std::span<const bh_row> rows, std::size_t fields) {
  partitioner_.partition(route, rows);
  for (std::size_t turn = 0; turn < route.targets.size(); ++turn) {
    const RowIndexes indexes = partitioner_.rows_for(turn);
    if (indexes.empty()) continue;
    Target& target = route.targets[turn];
    if (target.channel != nullptr) {
      write_rows(*target.channel, rows.data(), indexes, fields);
    } else {
      share_.clear();
      for (const std::uint8_t index : indexes) share_.push_back(rows[index]);
      target.gate->execute_rows(target.input, share_, is_stamping_);
    }
  }
}

void Emitter::write_rows(Channel& channel, const bh_row* rows, RowIndexes indexes,
                         std::size_t fields) {
  const RowWriter writer{rows, fields, is_stamping_, outbox_.ids()};
  while (!(indexes = writer.write(indexes, channel)).empty())
    outbox_.make_room(channel, RowWriter::frame_size(rows[indexes.front()], is_stamping_), vertex_);
}

void Emitter::broadcast(const ControlRecord& record) {
  for (const Output& output : outputs_) {
    for (const Route& route : output.routes) {
      for (const Target& target : route.targets) deliver(target, record);
      for (const Target& target : route.control_only) deliver(target, record);
    }
  }
}

void Emitter::deliver(const Target& target, const ControlRecord& record) {
  if (target.channel == nullptr) {
    target.gate->receive(record, target.input_index);
    return;
  }
  const std::size_t size = sizeof(Frame) + padded(sizeof record);
  // A channel that carries no tuples should take no memory for them.
  if (!target.channel->has_room(size)) outbox_.make_room(*target.channel, size, vertex_, true);
  auto* frame = new (target.channel->reserve(size))
      Frame{static_cast<std::uint32_t>(size / 8), Frame::control_mark};
  new (&frame->control()) ControlRecord(record);
}

std::vector<std::uint32_t> Emitter::trace(const std::function<void()>& emit) {
  std::vector<std::uint32_t> reached;
  trace_ = &reached;
  const std::shared_ptr<void> done(nullptr, [this](void*) { trace_ = nullptr; });
  emit();
  return reached;
}

OutputTuple Emitter::check(const bh_emit& request) const {
  const bool is_direct = (request.flags & BH_EMIT_DIRECT) != 0;
  OutputTuple tuple = check(request.stream, {request.values, request.value_count}, is_direct);
  if (!is_direct) return tuple;
  tuple.direct_to = request.task_id;
  for (const Route& route : outputs_[request.stream].routes) {
    if (tuple.direct_to - route.targets.front().task_id < route.targets.size()) return tuple;
  }
  throw std::runtime_error(fmt::format("task {} does not take the stream \"{}\"", request.task_id,
                                       host::view(outputs_[request.stream].stream->name)));
}

void Emitter::refuse(std::uint32_t stream, std::size_t count, bool direct) const {
  if (!is_open_)
    throw std::runtime_error("nothing can be emitted before the start or after the end");
  if (stream >= outputs_.size())
    throw std::runtime_error(fmt::format("no stream number {}", stream));
  const bh_stream& shape = *outputs_[stream].stream;
  if (direct != outputs_[stream].is_direct) {
    throw std::runtime_error(
        fmt::format("stream \"{}\" is {}grouped by DIRECT, so an emit {} name a task",
                    host::view(shape.name), direct ? "not " : "", direct ? "cannot" : "has to"));
  }
  std::vector<std::string_view> fields;
  for (const bh_text field : std::span(shape.fields, shape.field_count)) {
    fields.push_back(host::view(field));
  }
  throw std::runtime_error(fmt::format("emitted {} value{} on stream \"{}\", which declares [{}]",
                                       count, count == 1 ? "" : "s", host::view(shape.name),
                                       fmt::join(fields, ", ")));
}

void Emitter::check_content_size(Values values, std::size_t size) const {
  // The fields' own records and padding do not count, so a line of exactly the limit fits.
  const std::size_t overhead = values.size() * (sizeof(bh_value) + 7);
  tuple_bytes_.enforce(size - std::min(size, overhead), "a tuple");
}

host::StreamUse Emitter::find_stream(std::string_view name) const {
  for (std::uint32_t i = 0; i < outputs_.size(); ++i) {
    if (host::view(outputs_[i].stream->name) == name) {
      return {i, static_cast<std::uint32_t>(outputs_[i].routes.size())};
    }
  }
  throw std::runtime_error(fmt::format(
      "the class has no stream \"{}\"; declare it with BULKHEAD_STREAM or outputFields", name));
}

}  // namespace bulkhead::engine
