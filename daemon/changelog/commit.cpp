#include "daemon/changelog/commit.hpp"

#include <algorithm>

namespace bulkhead::changelog {
namespace {

/// A state in which any of this differs has been dropped and made anew.
auto identity_of(const engine::StateDescriptor& state) {
  return std::tuple(std::tie(state.component, state.name, state.scope, state.type),
                    engine::is_keyed_scope(state.scope) ? std::string_view(state.key) : "",
                    state.flags & BH_STATE_BY_EVENT_TIME);
}

}  // namespace

Commit::Commit(TopicPartition changelog, Marker last, std::uint64_t checkpoint, Changes changes)
    : changelog_(std::move(changelog)), marker_(std::move(last)), changes_(std::move(changes)) {
  marker_.checkpoint = checkpoint;
  for (const auto& [input, offset] : changes_.positions) marker_.positions[input] = offset;
  for (const auto& [input, record] : changes_.last_read) marker_.last_read[input] = record;
  marker_.watermarks = std::move(changes_.watermarks);
  number_states();
}

void Commit::number_states() {
  std::map<std::uint64_t, LoggedState> before = std::exchange(marker_.states, {});
  for (const StateChanges& changes : changes_.states) {
    LoggedState state = changes.state;
    state.descriptor.flags &= ~engine::StateDescriptor::on_disk;
    const auto known = std::ranges::find_if(before, [&](const auto& entry) {
      return identity_of(entry.second.descriptor) == identity_of(state.descriptor);
    });
    if (known != before.end()) {
      numbers_.push_back(known->first);
      state.may_expire = state.may_expire || known->second.may_expire;
      before.erase(known);
    } else {
      ++marker_.last_state_number;
      numbers_.push_back(marker_.last_state_number);
      added_.push_back(marker_.last_state_number);
    }
    marker_.states[numbers_.back()] = std::move(state);
  }
  for (const auto& [number, state] : before) dropped_.push_back(number);
}

void Commit::send(Session& session) {
  for (const Changes::Rows& rows : changes_.rows) session.send_rows(rows.topic, rows.encoded);
  for (const Changes::Chunk& chunk : changes_.chunks)
    session.send(chunk.to, std::nullopt, chunk.bytes, nullptr);
  for (const std::uint64_t number : dropped_)
    session.send(changelog_, control_key(number), std::nullopt, nullptr);
  for (const std::uint64_t number : added_) {
    std::string descriptor;
    engine::put_descriptor(descriptor, marker_.states.at(number).descriptor);
    session.send(changelog_, control_key(number), descriptor, nullptr);
  }
  std::string key;
  for (std::size_t i = 0; i < numbers_.size(); ++i) {
    for (const auto& [entry, change] : changes_.states[i].entries) {
      key.clear();
      engine::put_number(key, numbers_[i]);
      key += entry;
      session.send(changelog_, key, change.value.empty() ? Text() : Text(change.value), nullptr);
    }
  }
  session.send(changelog_, control_key(0), marker_.encode(), &marker_offset_);
  changes_ = {.positions = std::move(changes_.positions)};
}

GroupOffsets Commit::group_offsets() const {
  const std::string metadata(offset_metadata);
  GroupOffsets offsets{{changelog_, {marker_offset_ + 1, metadata}}};
  for (const auto& [input, offset] : changes_.positions) offsets[input] = {offset, metadata};
  return offsets;
}

}  // namespace bulkhead::changelog
