#include "daemon/changelog/partition_dead_letters.hpp"

#include "config/node_json.hpp"
#include "daemon/storage/dead_letter_json.hpp"

namespace bulkhead::changelog {

void PartitionDeadLetters::stage(std::uint64_t /*checkpoint*/,
                                 std::span<const engine::DeadLetter> added,
                                 std::span<const std::int64_t> removed) {
  {
    const std::lock_guard lock(node_.dead_letters_mutex);
    store_.stage(1, added, removed);
    store_.commit(1);
  }
  for (const engine::DeadLetter& letter : added) {
    Changes::Chunk record{{node_.plan.dead_letter_topic, 0}, record_of(letter)};
    commit_.add([&](Changes& changes) { changes.chunks.push_back(std::move(record)); });
  }
}

std::string PartitionDeadLetters::record_of(const engine::DeadLetter& letter) const {
  const config::Masks& masks = node_.options.masks;
  nlohmann::json shown = storage::describe(letter, masks);
  for (const char* member : {"position", "error"})
    shown[member] = config::conceal_within(shown[member], masks);
  std::string text = config::dump_json(shown);
  if (text.size() <= largest_entry) return text;
  // A record that the broker refuses would fail the whole transaction, and again at each restart.
  shown["values"] = nullptr;
  return config::dump_json(shown);
}

}  // namespace bulkhead::changelog
