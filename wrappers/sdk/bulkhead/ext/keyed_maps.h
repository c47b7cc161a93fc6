/* An extension for bolts with keyed input: state that is an ordered map for each key. Get the table
 * with bh_extension(host, BH_KEYED_MAPS). A checkpoint writes only the entries that have changed.
 *
 * Subkeys are ordered by type and then by value: numbers by size, strings and bytes byte by byte,
 * and lists and maps item by item.
 *
 * Each function works only inside a call that the host made to this task, on the current key. A
 * result is valid until the next call on the same map.
 */
#ifndef BULKHEAD_EXT_KEYED_MAPS_H
#define BULKHEAD_EXT_KEYED_MAPS_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <bulkhead/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BH_KEYED_MAPS "bulkhead.keyed-maps/1"

enum { BH_AT_OR_AFTER = 0, BH_AFTER = 1, BH_AT_OR_BEFORE = 2, BH_BEFORE = 3 };

typedef struct bh_keyed_map bh_keyed_map; /* valid until `destroy` returns */

typedef struct bh_keyed_maps {
  /* The spec's scope is not read. Its time to live is that of each entry. */
  bh_status (*open)(bh_task* task, const bh_state_spec* spec, bh_keyed_map** map);
  bh_status (*get)(bh_keyed_map* map, const bh_value* subkey, bh_value* value); /* or BH_ABSENT */
  bh_status (*set)(bh_keyed_map* map, const bh_value* subkey, const bh_value* value);
  bh_status (*erase)(bh_keyed_map* map, const bh_value* subkey);
  /* Finds the nearest entry in that direction, or gives BH_ABSENT. With `from` null, it finds the
   * first or the last. */
  bh_status (*seek)(bh_keyed_map* map, const bh_value* from, uint32_t direction, bh_value* subkey,
                    bh_value* value);
} bh_keyed_maps;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
