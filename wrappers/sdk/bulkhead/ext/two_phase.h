/* An extension for two-phase sinks: bolts that keep their input in state, and write it to another
 * system once its checkpoint is durable. Get the table with bh_extension(host, BH_TWO_PHASE).
 *
 * Each function works only inside a call that the host made to this task.
 */
#ifndef BULKHEAD_EXT_TWO_PHASE_H
#define BULKHEAD_EXT_TWO_PHASE_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <bulkhead/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BH_TWO_PHASE "bulkhead.two-phase/1"

enum {
  BH_PHASE_RUNNING = 0,
  /* The input has been drained for a stop or a finish. If `committed` changes state now, one more
   * checkpoint saves that. */
  BH_PHASE_ENDING = 1,
  /* Every bolt has finished. The checkpoint that follows is the last, and saves no state. */
  BH_PHASE_FINISHED = 2
};

typedef struct bh_two_phase {
  /* Makes a dead letter of a record that the other system has refused after its tuple was acked.
   * It becomes durable with the next checkpoint. `number` is its position. A replay passes it to
   * `execute`, as a tuple whose stream names this bolt as its component, and that cannot be held.
   */
  bh_status (*dead_letter)(bh_task* task, const bh_tuple* record, uint64_t number, bh_text reason);
  /* Asks for the next checkpoint before its time, as when much input waits for it. */
  bh_status (*request_checkpoint)(bh_task* task);
  bh_status (*phase)(bh_task* task, uint32_t* phase);
} bh_two_phase;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
