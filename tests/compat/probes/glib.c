// GLib: runs a main loop on a thread
// debian: libglib2.0-dev
// pkg-config: glib-2.0
// answer: TO BE OR NOT TO BE

#include <glib.h>

#include "probe.h"

static gboolean quit(void* loop) {
  g_main_loop_quit(loop);
  return G_SOURCE_REMOVE;
}

static void* run_loop(void* text) {
  GMainLoop* loop = g_main_loop_new(NULL, FALSE);
  g_timeout_add(10, quit, loop);
  g_main_loop_run(loop);
  return g_utf8_strup(text, -1);
}

const char* probe(void) { return g_thread_join(g_thread_new("loop", run_loop, TEXT)); }
