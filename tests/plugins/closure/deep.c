/* Tells which pthread_key_create it was bound to. */
#include <pthread.h>

void* its_key_function(void) { return __extension__(void*) pthread_key_create; }
