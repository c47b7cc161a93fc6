// Protocol Buffers: parses a message, and prints it by reflection
// debian: libprotobuf-dev
// flags: -lprotobuf
// answer: seconds: 42

#include <google/protobuf/duration.pb.h>

#include "probe.h"

const char* probe() {
  google::protobuf::Duration duration;
  REQUIRE(duration.ParseFromString("\x08\x2a"));
  return answer("%s", duration.ShortDebugString().c_str());
}
