// Internal to the SDK: reads input tuples from, and writes emits into, the batch that a plugin
// shares with the worker. <bulkhead/ext/batches.h> describes that batch.
#pragma once

#include <bulkhead/ext/batches.h>

#include <array>
#include <bulkhead/error.hpp>
#include <cstddef>
#include <cstring>
#include <new>

namespace bulkhead {
inline namespace sdk2 {
namespace detail {

template <class Word>
std::uint64_t load(const char* bytes) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// One to eight bytes, padded with zeros. The loads overlap, and nothing branches on the size,
/// which a processor cannot predict.
[[gnu::always_inline]] inline std::uint64_t load_tail(const char* bytes, std::size_t size) {
  const std::array<const char*, 2> starts{"\0\0\0", bytes};
  const char* wide = starts[size >= 4 ? 1 : 0];
  const std::size_t shift = (size - 4) & -std::size_t{size >= 4};
  const auto byte = [&](std::size_t i) { return load<std::uint8_t>(bytes + i) << 8 * i; };
  return load<std::uint32_t>(wide) | load<std::uint32_t>(wide + shift) << 8 * shift | byte(0) |
         byte(size / 2) | byte(size - 1);
}

/// The room that a text takes in a copy.
inline std::size_t padded(std::size_t size) { return (size + 7) & ~std::size_t{7}; }

/// It is the same in all linker namespaces, and differs for each thread.
inline const void* thread_pointer() {
#ifdef __x86_64__
  const void* pointer = nullptr;
  // GCC has the built-in for this processor only since version 11.
  __asm__("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
#else
  return __builtin_thread_pointer();
#endif
}

/// It takes no row, so nothing ever writes it.
inline bh_batch closed_batch{};

inline bh_batch& attach_batch(const bh_context& context, const bh_batch_calls* calls) {
  bh_batch* batch = &closed_batch;
  const auto* batches = static_cast<const bh_batches*>(bh_extension(context.host, BH_BATCHES));
  if (calls != nullptr && batches != nullptr)
    check(*context.host, batches->attach(context.task, calls, &batch));
  return *batch;
}

/// Copies a text to `place`, which has room for its padding. The parts of a short one overlap, and
/// nothing branches on its size, which a processor cannot predict.
[[gnu::always_inline]] inline void copy_text(const char* bytes, std::size_t size, char* place) {
  if (__builtin_expect(size - 1 >= 8, 0)) {
    if (size > 0) std::memcpy(place, bytes, size);
    return;
  }
  // With fewer than four bytes, the two wide copies put zeros into the padding.
  static constexpr std::array<char, 8> zeros{};
  const char* padding = zeros.data() + 4;
  __asm__("" : "+r"(padding));  // or else GCC branches, to spare itself the load of a constant
  const char* const from = size < 4 ? padding : bytes;
  char* const to = place + ((size - 4) >> 61 & 4);
  std::memcpy(to, from, 4);
  std::memcpy(to + size - 4, from + size - 4, 4);
  place[0] = bytes[0];
  place[size / 2] = bytes[size / 2];
  place[size - 1] = bytes[size - 1];
}

/// False, with no effect, if the emit has to go through the host. `root` is null unless the emit is
/// tracked.
[[gnu::always_inline]] inline bool add_row(bh_batch& batch, std::uint32_t stream,
                                           const bh_value* values, std::size_t count,
                                           const bh_root* root) {
  if (__builtin_expect(__atomic_load_n(&batch.thread, __ATOMIC_RELAXED) != thread_pointer(), 0))
    return false;
  bh_row* const row = batch.next_row;
  if (__builtin_expect(row == batch.end_row || batch.field_counts[stream] != count, 0))
    return false;
  if (root != nullptr && (batch.flags & BH_EMIT_TRACKED) == 0) return false;
  std::size_t size = count * sizeof(bh_value);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) {
    if (values[i].type > BH_BYTES) return false;
    if (values[i].type >= BH_STRING) size += padded(values[i].count);
  }
  if (__builtin_expect(size > BH_ROW_BYTES, 0)) return false;

  // The texts are copied last, so that little has to be kept across a call of memcpy.
  char* const start = batch.next_byte;
  auto* const copies = reinterpret_cast<bh_value*>(start);
  static_assert(offsetof(bh_row, time) == offsetof(bh_row, origin) + sizeof(bh_row::origin));
  std::memcpy(&row->origin, &batch.current->origin, sizeof row->origin + sizeof row->time);
  row->values = copies;
  row->stream = stream;
  row->size = static_cast<std::uint32_t>(size);
  if (root != nullptr) row->origin = new (start + size) bh_root(*root);
  batch.next_byte = start + size + (root != nullptr ? sizeof *root : 0);
  batch.next_row = row + 1;
  char* text = start + count * sizeof(bh_value);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) {
    copies[i] = values[i];
    if (values[i].type < BH_STRING) continue;
    copies[i].as.data = text;
    text += padded(values[i].count);
  }
  text = start + count * sizeof(bh_value);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) {
    if (values[i].type < BH_STRING) continue;
    copy_text(values[i].as.data, values[i].count, text);
    text += padded(values[i].count);
  }
  return true;
}

inline void count_call(bh_batch& batch) {
  __atomic_store_n(&batch.sequence, batch.sequence + 1, __ATOMIC_RELAXED);
}

/// Does what bh_batch_calls.execute has to. An exception of `execute` ends it.
template <class Execute>
void execute_rows(bh_batch& batch, Execute execute) {
  bh_tuple& tuple = *batch.tuple;
  for (const bh_row* row = batch.current;;) {
    execute(tuple);
    if (++row == batch.end) return;
    batch.current = row;
    tuple.values = row->values;
    tuple.time = row->time;
    count_call(batch);
  }
}

/// Does what bh_batch_calls.next_tuples has to.
template <class NextTuple>
bh_status poll_for_rows(bh_batch& batch, std::uint32_t most, NextTuple next_tuple) {
  for (;;) {
    const bh_row* const before = batch.next_row;
    count_call(batch);
    const bh_status status = next_tuple();
    if (status != BH_OK || --most == 0 || batch.next_row != before + 1 || batch.end != nullptr)
      return status;
  }
}

}  // namespace detail
}  // namespace sdk2
}  // namespace bulkhead
