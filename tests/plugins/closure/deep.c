/* Tells what its calls were bound to. */
#include <pthread.h>

void* its_key_function(void) { return __extension__(void*) pthread_key_create; }

/* The plugin that opens this library has a function of the same name. */
int exported_by_the_plugin(void) { return 7; }
int its_answer(void) { return exported_by_the_plugin(); }
