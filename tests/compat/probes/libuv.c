// libuv: works on its pool, and gets a signal
// debian: libuv1-dev
// flags: -luv
// answer: SIGUSR2

#include <uv.h>

#include "probe.h"

static int received;

static void send_signal(uv_work_t* work) { uv_kill(uv_os_getpid(), SIGUSR2); }

static void receive(uv_signal_t* watcher, int signal) {
  received = signal;
  uv_unref((uv_handle_t*)watcher);
}

const char* probe(void) {
  static uv_signal_t watcher;
  uv_work_t work;
  uv_signal_init(uv_default_loop(), &watcher);
  uv_signal_start(&watcher, receive, SIGUSR2);
  uv_queue_work(uv_default_loop(), &work, send_signal, NULL);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  return received == SIGUSR2 ? "SIGUSR2" : "none";
}
