#include "daemon/engine/runtime/spout_batch.hpp"

namespace bulkhead::engine {

SpoutBatch::SpoutBatch(Setup setup)
    : setup_(std::move(setup)), buffer_(batch_, setup_.emitter, [this](std::span<bh_row> rows) {
        try {
          send_with_statuses(rows);
        } catch (const std::exception& error) {
          // Their roots are never settled, so none of them is acked.
          setup_.fail_run(error.what());
        }
      }) {}

SpoutBatch::Polled SpoutBatch::poll(host::Spout& spout, std::uint32_t most) {
  const std::uint64_t before = batch_.sequence;
  batch_.end = nullptr;
  buffer_.begin_batch();
  host::Poll result{};
  try {
    result = spout.next_tuples(most);
  } catch (const std::exception&) {
    buffer_.end_batch();
    throw;
  }
  buffer_.end_batch();
  return {result,
          static_cast<std::uint32_t>(std::clamp<std::uint64_t>(batch_.sequence - before, 1, most))};
}

void SpoutBatch::send_with_statuses(std::span<bh_row> rows) {
  std::size_t sent = 0;
  for (const auto [rows_before, source, status] : std::exchange(statuses_, {})) {
    if (rows_before > sent) send(rows.subspan(sent, rows_before - sent));
    sent = rows_before;
    setup_.time.set_source_status(source, status);
  }
  if (sent < rows.size()) send(rows.subspan(sent));
}

void SpoutBatch::send(std::span<bh_row> rows) {
  if (!setup_.emitter.is_stamping() && batch_.flags == 0) {
    setup_.emitter.send_rows(rows);
    return;
  }
  if (origins_.size() < rows.size()) origins_.resize(rows.size());
  if (setup_.emitter.is_stamping()) rows = stamp_rows(rows);
  const bool has_roots = link_rows(rows);
  setup_.emitter.send_rows(rows);
  if (has_roots) settle_roots(rows);
}

std::span<bh_row> SpoutBatch::stamp_rows(std::span<bh_row> rows) {
  std::size_t kept = 0;
  for (auto first = rows.begin(); first != rows.end();) {
    const bh_source* source = source_of(*first);
    const auto is_other = [&, stream = first->stream](const bh_row& row) {
      return row.stream != stream || source_of(row) != source;
    };
    const auto end = std::find_if(first, rows.end(), is_other);
    const auto keep = [&](Stamp stamp) {
      if (&rows[kept] != &*first) rows[kept] = *first;
      origins_[kept++].stamp = stamp;
    };
    const auto [count, times] = setup_.time.stamp_rows({first, end}, source);
    for (const auto usual_end = std::next(first, count); first != usual_end; ++first)
      keep({first->time, times});
    for (; first != end; ++first) {
      if (stamp_singly(*first)) keep(setup_.emitter.stamp());
    }
  }
  return rows.first(kept);
}

bool SpoutBatch::stamp_singly(bh_row& row) {
  try {
    setup_.time.stamp(tuple_of(row), source_of(row), BH_NO_TIME);
  } catch (const std::runtime_error& error) {
    const bh_root* root = root_of(row);
    if (root == nullptr) throw;
    setup_.acker.dead_letter(tuple_of(row), root->id, position_of(*root), error.what());
    return false;
  }
  row.time = setup_.emitter.stamp().time;
  return true;
}

bool SpoutBatch::link_rows(std::span<bh_row> rows) {
  Acker& acker = setup_.acker;
  const bool tracks = acker.tracks();
  const std::uint32_t flags = setup_.emitter.is_stamping() ? Frame::stamp_flag : 0;
  const Frame unlinked{offsetof(Origin, id) / 8, flags};
  const Frame linked{unlinked.words, flags + 1};
  const Root* borrowed = acker.borrow_block(rows.size()).data();
  Origin* origin = origins_.data();
  bool has_roots = false;
  for (bh_row& row : rows) {
    const bh_root* root = root_of(row);
    row.origin = &origin->frame;
    if (root != nullptr && tracks) {
      acker.set_position(*borrowed, position_of(*root));
      origin->frame = linked;
      origin->link = {*borrowed, 0};
      origin->id = root->id;
      has_roots = true;
    } else {
      origin->frame = unlinked;
      if (root != nullptr) acker.complete_untracked(root->id);
    }
    ++borrowed;
    ++origin;
  }
  return has_roots;
}

void SpoutBatch::settle_roots(std::span<const bh_row> rows) {
  std::array<std::uint64_t, most_rows_in_batch> done;  // NOLINT(*-member-init): filled up to `end`
  std::uint64_t* end = done.data();
  Acker& acker = setup_.acker;
  Origin* const origins = origins_.data();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Origin& origin = origins[i];
    if (origin.frame.links().empty()) continue;
    if (origin.link.sum == 0) {
      *end++ = origin.id;
    } else {
      acker.keep_open(i, origin.link, origin.id, rows[i], batch_.field_counts[rows[i].stream]);
    }
  }
  acker.complete_block({done.data(), end});
}

}  // namespace bulkhead::engine
