/* An extension for bolts with keyed input: windows and interval joins in event time. Get the table
 * with bh_extension(host, BH_OPERATORS). The host keeps their state and timers, and calls back for
 * the bolt's own arithmetic and results. Lengths of time are in milliseconds.
 *
 * Each function works only inside a call that the host made to this task.
 */
#ifndef BULKHEAD_EXT_OPERATORS_H
#define BULKHEAD_EXT_OPERATORS_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <bulkhead/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BH_OPERATORS "bulkhead.operators/1"

typedef struct bh_operator bh_operator; /* valid until `destroy` returns */

typedef struct bh_window {
  uint32_t size;
  uint32_t reserved;
  const bh_tuple* key;
  int64_t start;
  int64_t end; /* no part of the window */
} bh_window;

/* The result of `add` and of `merge` must stay valid until the next of the two returns. */
typedef struct bh_window_spec {
  uint32_t size;
  uint32_t is_session;
  int64_t length; /* or a session's gap */
  int64_t slide;  /* equal to the length for tumbling windows; not read for sessions */
  int64_t allowed_lateness;
  bh_text type; /* names the accumulator's shape, as in bh_state_spec */
  void* data;
  /* `accumulator` is null for the first tuple. */
  bh_status (*add)(void* data, const bh_value* accumulator, const bh_tuple* input,
                   bh_value* result);
  bh_status (*merge)(void* data, const bh_value* earlier, const bh_value* later, bh_value* result);
  /* Its emits have the time `end - 1`. */
  bh_status (*emit)(void* data, const bh_window* window, const bh_value* accumulator);
} bh_window_spec;

typedef struct bh_join_spec {
  uint32_t size;
  uint32_t keeps_unmatched; /* a left join */
  bh_text left;             /* the ids of the two inputs */
  bh_text right;
  int64_t least; /* the least and the most that right's time is after left's, both included */
  int64_t most;
  void* data;
  /* Its emits have the later of the two times. `right` is null for a left row that has met none,
   * and its emits then have the last time at which it could have. A row with a null in its key
   * meets none, and is emitted so at once. */
  bh_status (*emit)(void* data, const bh_tuple* left, const bh_tuple* right);
} bh_join_spec;

typedef struct bh_operators {
  /* Call one of these two once, in `open`. */
  bh_status (*open_windows)(bh_task* task, const bh_window_spec* spec, bh_operator** windows);
  bh_status (*open_join)(bh_task* task, const bh_join_spec* spec, bh_operator** join);
  /* Inside `execute`, with its input. BH_ABSENT means that the input is late, and was left out. */
  bh_status (*add)(bh_operator* to, const bh_tuple* input);
} bh_operators;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
