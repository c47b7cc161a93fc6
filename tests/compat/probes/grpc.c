// gRPC: connects to its own server over loopback
// debian: libgrpc-dev
// flags: -lgrpc -lgpr
// answer: ready

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include "probe.h"

const char* probe(void) {
  grpc_init();
  grpc_completion_queue* queue = grpc_completion_queue_create_for_next(NULL);
  grpc_server* server = grpc_server_create(NULL, NULL);
  grpc_server_register_completion_queue(server, queue, NULL);
  const int port =
      grpc_server_add_http2_port(server, "127.0.0.1:0", grpc_insecure_server_credentials_create());
  grpc_server_start(server);
  grpc_channel* channel = grpc_channel_create(answer("ipv4:127.0.0.1:%d", port),
                                              grpc_insecure_credentials_create(), NULL);
  for (int i = 0; i < 3000; ++i) {
    if (grpc_channel_check_connectivity_state(channel, 1) == GRPC_CHANNEL_READY) return "ready";
    grpc_completion_queue_next(queue, gpr_time_from_millis(10, GPR_TIMESPAN), NULL);
  }
  return "not connected";
}
