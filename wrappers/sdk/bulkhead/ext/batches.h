/* An extension for spouts and bolts: many tuples cross the ABI in one call, in both directions.
 * Get the table with bh_extension(host, BH_BATCHES).
 *
 * The plugin and the host share one bh_batch. During the calls `execute` and `next_tuples` below,
 * the plugin may write an emit into it in place of calling `emit`. The host sends those rows on, in
 * their order, when the call returns and before any emit that goes through `emit` or `emit_with`.
 * It may make such an emit a row itself, so read the batch again after any call to the host.
 */
#ifndef BULKHEAD_EXT_BATCHES_H
#define BULKHEAD_EXT_BATCHES_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <bulkhead/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BH_BATCHES "bulkhead.batches/1"

/* The most that `size` of an emitted row may be. */
enum { BH_ROW_BYTES = 512 };

/* An emitted row's values lie side by side, and none is a list or a map. Their texts follow them in
 * their order, each padded to a multiple of 8 bytes. */
typedef struct bh_row {
  const bh_value* values;
  /* An emit copies these two from `current`. A spout's tracked emit points to a bh_root instead. */
  const void* origin;
  int64_t time;
  uint32_t stream;
  uint32_t size; /* of an emitted row's values and texts */
} bh_row;

/* As in bh_emit. It follows the row's texts. */
typedef struct bh_root {
  uint64_t id;
  const bh_source* source;
  uint64_t offset;
} bh_root;

/* Valid until `destroy` returns. */
typedef struct bh_batch {
  /* The inputs. The host has made the first of them current. A spout has none, and its `end` is
   * null until the host wants `next_tuples` to return. */
  const bh_row* current;
  const bh_row* end; /* any call to the host may bring it forward */
  bh_tuple* tuple;   /* has the values and the time of `current` */
  uint64_t sequence; /* grows by one for each input or poll; another thread may read it */

  /* The emits. A row may be added only by the thread with this thread pointer. */
  const void* thread;
  bh_row* next_row;
  const bh_row* end_row;
  char* next_byte;              /* while there is a row, there is room for the largest */
  const uint32_t* field_counts; /* by stream; UINT32_MAX for one that takes no rows */
  uint32_t flags;               /* those of bh_emit that a row may have */
  uint32_t reserved;
} bh_batch;

/* A null function leaves that to the class's calls for single tuples. */
typedef struct bh_batch_calls {
  uint32_t size;
  /* Bolts: executes the current input, and makes the next one current unless that is `end`, again
   * and again. It returns at once if an input fails, so `current` always tells how far it came. */
  bh_status (*execute)(void* self);
  /* Spouts: does `next_tuple` up to `most` times, while each returns BH_OK, adds just one row and
   * leaves `end` null. It adds 1 to `sequence` for each, and returns the last status. */
  bh_status (*next_tuples)(void* self, uint32_t most);
  /* Spouts: does `ack` for each id. */
  bh_status (*ack)(void* self, const uint64_t* ids, size_t count);
} bh_batch_calls;

typedef struct bh_batches {
  /* Call it in `create`. */
  bh_status (*attach)(bh_task* task, const bh_batch_calls* calls, bh_batch** batch);
} bh_batches;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
