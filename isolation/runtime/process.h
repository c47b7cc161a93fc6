#ifndef BULKHEAD_RUNTIME_PROCESS_H
#define BULKHEAD_RUNTIME_PROCESS_H

void set_up_process(void);

#endif
