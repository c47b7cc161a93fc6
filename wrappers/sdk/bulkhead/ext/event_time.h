/* An extension for event time: watermarks, and the sources that they come from. Get the table with
 * bh_extension(host, BH_EVENT_TIME). A time is in milliseconds since 1970.
 *
 * Each function works only inside a call that the host made to this task.
 */
#ifndef BULKHEAD_EXT_EVENT_TIME_H
#define BULKHEAD_EXT_EVENT_TIME_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <bulkhead/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BH_EVENT_TIME "bulkhead.event-time/1"

/* The watermark once all input has ended. */
#define BH_END_OF_TIME INT64_MAX
/* A time, and a length of time, lies strictly between this and its negative. */
#define BH_TIME_LIMIT (INT64_C(1) << 60)

enum {
  BH_SOURCE_READING = 0,   /* it may have records now */
  BH_SOURCE_CAUGHT_UP = 1, /* it has none now, and becomes idle if that lasts */
  BH_SOURCE_FINISHED = 2   /* it has no more, or has gone to another task */
};

/* What `eventTime` says of a component's output, said by a bolt of its input. */
typedef struct bh_input_time {
  uint32_t size;
  uint32_t reserved;
  int64_t lag;
  int64_t idle;
  /* The watermark has advanced. It goes on to later bolts behind all that this call emits. */
  bh_status (*on_watermark)(void* data, int64_t watermark);
  void* data;
} bh_input_time;

typedef struct bh_event_time {
  /* The watermark of a bolt's input: no time below it will come. BH_NO_TIME until there is one. */
  bh_status (*watermark)(bh_task* task, int64_t* watermark);

  /* For a bolt that reads the time out of its input. It declares that in `open`, and reports the
   * time of each input in `execute`. */
  bh_status (*declare_input_time)(bh_task* task, const bh_input_time* declaration);
  bh_status (*report_input_time)(bh_task* task, int64_t time);
  /* Inside `execute`: counts the input as late, and logs it unless the bolt has passed it on. */
  bh_status (*report_late)(bh_task* task, int32_t is_passed_on);

  /* The rest is for a spout with several sources, from its first `next_tuple` on. A spout need
   * not call them: its sources are then caught up when it returns BH_IDLE. */

  /* Whether any component reads a time from this spout's records. If not, the next two do nothing.
   */
  bh_status (*is_used)(bh_task* task, int32_t* is_used);
  /* After the first call, only sources that have been given a status count. A null source stands
   * for those that the task does not know yet, and holds the watermark back until it is finished.
   */
  bh_status (*set_source_status)(bh_task* task, const bh_source* source, uint32_t status);
  /* Whether the source is so far ahead of another that it should not be read for now. */
  bh_status (*is_source_ahead)(bh_task* task, const bh_source* source, int32_t* is_ahead);
} bh_event_time;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
