#include "daemon/state_reader/saved_state.hpp"

#include <unordered_map>

#include "config/problem.hpp"
#include "daemon/engine/disk/disk_database.hpp"
#include "daemon/engine/disk/row_keys.hpp"
#include "daemon/engine/state/operation.hpp"
#include "daemon/rocksdb/loader.hpp"
#include "daemon/storage/checkpoint_files.hpp"
#include "daemon/storage/savepoint_file.hpp"

namespace bulkhead::state_reader {
namespace {

using engine::StateDescriptor;

constexpr std::size_t piece_bytes = 256 << 10;
constexpr std::uint64_t database_memory = 16 << 20;

/// The last operation on each entry, by the bytes of its key. An erasure is empty.
using Changes = std::unordered_map<std::string, std::string>;

std::string without_changed(std::string_view operations, const Changes& changes) {
  std::string kept;
  engine::OperationReader reader(operations);
  while (const engine::Operation* operation = reader.next()) {
    if (!changes.contains(std::string(operation->key_bytes))) kept += operation->bytes;
  }
  return kept;
}

}  // namespace

SavedState::SavedState(std::filesystem::path source, std::filesystem::path rocksdb)
    : source_(std::move(source)), rocksdb_(std::move(rocksdb)) {
  const auto begin = [this](const engine::CheckpointHeader& header, bool replaces_sections) {
    header_ = header;
    if (replaces_sections) states_.clear();
  };
  walk(begin, [this](const StateDescriptor& descriptor, std::string_view content, bool is_change) {
    State& state = states_[id_of(descriptor)];
    state.descriptor = descriptor;
    state.descriptor.flags &= ~StateDescriptor::on_disk;
    if (descriptor.is_on_disk()) state.on_disk = engine::DiskReference::decode(content);
    has_changes_ |= is_change && !descriptor.is_on_disk() && !content.empty();
  });
  if (header_.id == 0) throw config::ProblemError({.text = "it has taken no checkpoint"});
}

void SavedState::walk(const std::function<void(const engine::CheckpointHeader&, bool)>& begin,
                      const SectionSink& take) const {
  bool is_one_checkpoint = true;
  bool is_change = false;
  const auto take_bytes = [&](std::string_view bytes) {
    engine::Decoder in(bytes);
    const engine::CheckpointHeader header = engine::read_header(in);
    begin(header, is_change && !in.at_end());
    while (!in.at_end()) {
      const StateDescriptor descriptor = engine::read_descriptor(in);
      take(descriptor, in.text(), is_change);
    }
    is_change = !is_one_checkpoint;
  };
  if (!std::filesystem::is_directory(source_)) {
    storage::SavepointReader(source_, source_).read(take_bytes);
    return;
  }
  storage::CheckpointFiles files(source_, [](const std::string&) {});
  is_one_checkpoint = files.reads_in_pieces();
  files.read(take_bytes);
}

std::vector<SavedState::State> SavedState::states() const {
  std::vector<State> all;
  all.reserve(states_.size());
  for (const auto& [id, state] : states_) all.push_back(state);
  return all;
}

void SavedState::read(const Selection& selection, const Sink& sink) const {
  read_from_checkpoints(selection, sink);
  read_from_disk(selection, sink);
}

/// Only the entries that have changed since the full checkpoint are held in memory.
void SavedState::read_from_checkpoints(const Selection& selection, const Sink& sink) const {
  const auto is_wanted = [&](const StateDescriptor& it) {
    return !it.is_on_disk() && states_.contains(id_of(it)) && selection.wants(it);
  };
  const auto ignore = [](const engine::CheckpointHeader&, bool) {};
  std::map<Id, Changes> changes;
  const auto collect = [&](const StateDescriptor& it, std::string_view content, bool is_change) {
    if (!is_change || !is_wanted(it)) return;
    Changes& own = changes[id_of(it)];
    const engine::Values key = selection.key_for(it);
    engine::OperationReader reader(content);
    while (const engine::Operation* operation = reader.next()) {
      if (engine::key_starts_with(operation->key, key))
        own[std::string(operation->key_bytes)] = operation->is_erasure ? "" : operation->bytes;
    }
  };
  if (has_changes_) walk(ignore, collect);
  walk(ignore, [&](const StateDescriptor& it, std::string_view content, bool is_change) {
    if (is_change || !is_wanted(it)) return;
    const StateDescriptor& newest = states_.at(id_of(it)).descriptor;
    const Changes& own = changes[id_of(it)];
    own.empty() ? sink(newest, content) : sink(newest, without_changed(content, own));
  });
  for (const auto& [id, own] : changes) {
    std::string piece;
    for (const auto& [key, operation] : own) {
      piece += operation;
      if (piece.size() >= piece_bytes) sink(states_.at(id).descriptor, std::exchange(piece, {}));
    }
    sink(states_.at(id).descriptor, piece);
  }
}

void SavedState::read_from_disk(const Selection& selection, const Sink& sink) const {
  std::unique_ptr<engine::KeyValueStore> store;
  for (const auto& entry : states_) {
    const State& state = entry.second;
    if (!state.on_disk || !selection.wants(state.descriptor)) continue;
    if (!store) {
      store = rocks::load_store(rocksdb_, {source_, database_memory, true});
      store->open(state.on_disk->database, {});
    }
    // The rows of timers are in the order of their times, so all have to be read.
    const engine::Values key = state.descriptor.scope == engine::timer_scope
                                   ? engine::Values()
                                   : selection.key_for(state.descriptor);
    engine::read_rows(*store, engine::row_prefix(state.on_disk->table, key),
                      [&](std::string_view operations) { sink(state.descriptor, operations); });
  }
}

}  // namespace bulkhead::state_reader
