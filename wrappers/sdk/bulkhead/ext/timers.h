/* An extension for bolts with keyed input: timers. Get the table with
 * bh_extension(host, BH_TIMERS). There is one timer for each key, time and tag. Timers are state,
 * so they are checkpointed, and they follow their keys when the parallelism changes.
 *
 * Each function works only inside a call that the host made to this task.
 */
#ifndef BULKHEAD_EXT_TIMERS_H
#define BULKHEAD_EXT_TIMERS_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <bulkhead/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BH_TIMERS "bulkhead.timers/1"

enum {
  BH_BY_EVENT_TIME = 0, /* a timer fires once the watermark is greater than its time */
  BH_BY_CLOCK = 1       /* a timer fires once the node's clock has reached its time */
};

typedef struct bh_timer_set bh_timer_set; /* valid until `destroy` returns */

typedef struct bh_timer {
  uint32_t size;
  uint32_t clock;
  const bh_tuple* key;
  int64_t time;
  int64_t tag;
  bh_text name; /* of its set */
} bh_timer;

/* Called on the task's thread, in order of time, with the timer's key as the current key. Its
 * failure restarts the topology from the last checkpoint. */
typedef bh_status (*bh_on_timer)(void* data, const bh_timer* timer);

typedef struct bh_timers {
  /* Call it in `open`. The name is that of a state. */
  bh_status (*open)(bh_task* task, bh_text name, uint32_t clock, bh_on_timer on_timer, void* data,
                    bh_timer_set** timers);
  /* Both are for the current key. */
  bh_status (*set)(bh_timer_set* timers, int64_t time, int64_t tag);
  bh_status (*cancel)(bh_timer_set* timers, int64_t time, int64_t tag);
  /* The node's clock, in milliseconds since 1970. The test harness can move it. */
  bh_status (*clock_time)(bh_task* task, int64_t* now);
} bh_timers;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
