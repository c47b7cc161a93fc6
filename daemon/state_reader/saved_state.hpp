// The entries of a savepoint, or of a folder's newest checkpoint, whichever backend has written it.
#pragma once

#include <filesystem>
#include <optional>

#include "daemon/engine/checkpoint/format.hpp"
#include "daemon/engine/disk/key_value_store.hpp"

namespace bulkhead::state_reader {

class SavedState {
 public:
  struct Selection {
    std::function<bool(const engine::StateDescriptor&)> wants = [](const auto&) { return true; };
    /// If it gives values, entries whose keys do not start with them may be left out.
    std::function<engine::Values(const engine::StateDescriptor&)> key_for = [](const auto&) {
      return engine::Values();
    };
  };
  /// Takes operations that each set an entry. No entry comes twice.
  using Sink = std::function<void(const engine::StateDescriptor&, std::string_view operations)>;

  struct State {
    engine::StateDescriptor descriptor;
    std::optional<engine::DiskReference> on_disk;
  };

  /// It reads and checks all checkpoints. `rocksdb` is the library, should that be needed.
  SavedState(std::filesystem::path source, std::filesystem::path rocksdb);

  [[nodiscard]] const engine::CheckpointHeader& header() const { return header_; }
  /// One for each state of each task.
  [[nodiscard]] std::vector<State> states() const;
  void read(const Selection& selection, const Sink& sink) const;

 private:
  /// A component, a state's name and a task.
  using Id = std::tuple<std::string, std::string, std::uint64_t>;
  /// `is_change` is false within a full checkpoint.
  using SectionSink =
      std::function<void(const engine::StateDescriptor&, std::string_view content, bool is_change)>;

  static Id id_of(const engine::StateDescriptor& it) { return {it.component, it.name, it.task}; }
  /// `begin` gets each checkpoint's header, and whether its sections replace those before.
  void walk(const std::function<void(const engine::CheckpointHeader&, bool)>& begin,
            const SectionSink& take) const;
  void read_from_checkpoints(const Selection& selection, const Sink& sink) const;
  void read_from_disk(const Selection& selection, const Sink& sink) const;

  std::filesystem::path source_;
  std::filesystem::path rocksdb_;
  engine::CheckpointHeader header_;
  std::map<Id, State> states_;
  bool has_changes_ = false;
};

}  // namespace bulkhead::state_reader
