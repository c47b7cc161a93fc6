#include "libc.h"

#include <errno.h>

static pid_t worker;
static struct own_functions own;
static struct process_functions own_process, host_process;

#define AS_TYPE_OF(name, symbol) (__extension__(__typeof__(&name)) symbol)
#define FIND_OWN(name) own.name = AS_TYPE_OF(name, own.dlsym(RTLD_NEXT, #name));
#define FIND_BOTH(name)                                             \
  own_process.name = AS_TYPE_OF(name, own.dlsym(RTLD_NEXT, #name)); \
  host_process.name = AS_TYPE_OF(name, bh_link->host_function(#name));

const struct own_functions* own_libc(void) {
  if (worker != 0) return &own;
  worker = getpid();
  /* The host's finds the first, since the runtime has a dlsym of its own. */
  own.dlsym = AS_TYPE_OF(dlsym, bh_link->host_function("dlsym"));
  OWN_FUNCTIONS(FIND_OWN)
  PROCESS_FUNCTIONS(FIND_BOTH)
  return &own;
}

bool in_worker(void) {
  own_libc();
  return getpid() == worker;
}

const struct process_functions* process_libc(void) {
  return in_worker() ? &host_process : &own_process;
}

int process_result(int result) {
  if (result == -1 && in_worker()) errno = bh_link->host_errno();
  return result;
}

void* open_from_here(const char* file, int flags) {
  /* Volatile, so that this is no tail call. */
  void* volatile handle = own_libc()->dlopen(file, flags);
  return handle;
}

void report_shortfall(const char* consequence) {
  static size_t count;
  if (count < sizeof bh_link->shortfalls / sizeof *bh_link->shortfalls) {
    bh_link->shortfalls[count++] = consequence;
  }
}

void* private_symbol(const char* name, const char* consequence) {
  void* symbol = own_libc()->dlsym(RTLD_NEXT, name);
  if (symbol == NULL) report_shortfall(consequence);
  return symbol;
}
