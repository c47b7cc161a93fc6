#include "daemon/node/pending_change.hpp"

#include <nlohmann/json.hpp>

#include "daemon/node/status_record.hpp"

namespace bulkhead::node {

using nlohmann::json;

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the macro's
NLOHMANN_JSON_SERIALIZE_ENUM(PendingChange::Phase, {{PendingChange::Phase::starting, "starting"},
                                                    {PendingChange::Phase::settling, "settling"},
                                                    {PendingChange::Phase::committed, "committed"},
                                                    {PendingChange::Phase::undone, "undone"}})

namespace {

std::optional<TrashEntry> commit(StateFolders& folders, const std::string& name,
                                 const PendingChange& change) {
  for (const TrashEntry& entry : folders.trash(name)) {
    if (entry.id == change.restored_entry) folders.erase(entry);
  }
  if (!change.drop_cause.empty()) return folders.set_backup_aside(name, change.drop_cause);
  folders.remove_backup(name);
  return std::nullopt;
}

/// Its sinks then have the rows of `finish` to take back, which its next run writes again.
bool had_finished(const PendingChange& change) {
  return change.previous &&
         StatusRecord::decode(change.previous->status).state == supervisor::State::finished;
}

std::optional<TrashEntry> undo(StateFolders& folders, const std::string& name,
                               const PendingChange& change) {
  if (change.reverts_state()) {
    if (change.has_run && change.had_state && (change.sources_rewind || !had_finished(change))) {
      change.sources_rewind ? folders.mark_backup_as_reverted(name)
                            : folders.mark_backup_as_superseded(name);
    }
    if (!change.reverts_outputs()) folders.remove_outputs_from_backup(name);
    return folders.revert(name, change.has_run);
  }
  if (!folders.has_backup(name)) return std::nullopt;
  if (!change.previous) folders.set_kept(name, true);
  if (change.has_run) return folders.set_backup_aside(name, causes::before_failed_change);
  folders.remove_backup(name);
  return std::nullopt;
}

}  // namespace

void PendingChange::assume_it_has_run() {
  if (phase != Phase::starting) return;
  has_run = true;
  // A path that has a hidden value is then not found, so the state stays as it is.
  check_inputs({});
}

std::string PendingChange::encode() const {
  const json written_previous = previous ? storage::encode(*previous) : json();
  return json{{"phase", phase},
              {"cause", cause},
              {"dropCause", drop_cause},
              {"settleMs", settle.count()},
              {"previous", written_previous},
              {"restoredEntry", restored_entry},
              {"hadState", had_state},
              {"hasRun", has_run},
              {"sourcesRewind", sources_rewind},
              {"inputs", inputs.encode()}}
      .dump();
}

PendingChange PendingChange::decode(const std::string& text) {
  const json written = json::parse(text);
  PendingChange change;
  written.at("phase").get_to(change.phase);
  written.at("cause").get_to(change.cause);
  written.at("dropCause").get_to(change.drop_cause);
  change.settle = std::chrono::milliseconds(written.at("settleMs").get<std::int64_t>());
  if (written.at("previous").is_object())
    change.previous = storage::decode_topology(written["previous"]);
  written.at("restoredEntry").get_to(change.restored_entry);
  written.at("hadState").get_to(change.had_state);
  written.at("hasRun").get_to(change.has_run);
  written.at("sourcesRewind").get_to(change.sources_rewind);
  change.inputs = InputFiles::decode(written.value("inputs", json::array()));
  return change;
}

std::optional<TrashEntry> conclude_change(storage::Catalog& catalog, StateFolders& folders,
                                          const std::string& name) {
  const auto changes = catalog.pending_changes();
  if (!changes.contains(name)) return std::nullopt;
  PendingChange change = PendingChange::decode(changes.at(name));
  change.assume_it_has_run();
  const bool stays = !change.is_to_be_undone();
  auto entry = stays ? commit(folders, name, change) : undo(folders, name, change);
  catalog.remove_pending_change(name);
  return entry;
}

}  // namespace bulkhead::node
