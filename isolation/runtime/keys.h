#ifndef BULKHEAD_RUNTIME_KEYS_H
#define BULKHEAD_RUNTIME_KEYS_H

void run_key_destructors(void);

#endif
