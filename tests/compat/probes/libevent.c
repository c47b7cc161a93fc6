// libevent: waits for a socket
// debian: libevent-dev
// flags: -levent
// answer: to be or not to be

#include <event2/event.h>

#include "probe.h"

static void receive(int socket, short events, void* text) { recv(socket, text, sizeof TEXT, 0); }

const char* probe(void) {
  static char text[99];
  int ends[2];
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  struct event_base* loop = event_base_new();
  event_base_once(loop, ends[0], EV_READ, receive, text, NULL);
  send(ends[1], TEXT, sizeof TEXT, 0);
  event_base_dispatch(loop);
  return text;
}
