// ZeroMQ: sends a message over loopback
// debian: libzmq3-dev
// flags: -lzmq
// answer: to be or not to be

#include <zmq.h>

#include "probe.h"

const char* probe(void) {
  void* context = zmq_ctx_new();
  void* receiver = zmq_socket(context, ZMQ_PULL);
  void* sender = zmq_socket(context, ZMQ_PUSH);
  static char address[99], text[99];
  REQUIRE(zmq_bind(receiver, "tcp://127.0.0.1:*") == 0);
  zmq_getsockopt(receiver, ZMQ_LAST_ENDPOINT, address, &(size_t){sizeof address});
  zmq_connect(sender, address);
  zmq_send(sender, TEXT, sizeof TEXT, 0);
  zmq_recv(receiver, text, sizeof text, 0);
  return text;
}
