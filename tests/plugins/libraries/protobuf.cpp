#include <google/protobuf/text_format.h>

#include "exercise.hpp"
#include "reading.pb.h"

/// Built against two files that are both called reading.proto, and have different fields.
std::string work_with_library() {
  GOOGLE_PROTOBUF_VERIFY_VERSION;
  const auto* type =
      google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName("Reading");
  const std::string field(type->field(0)->name());
  Reading written;
  Reading read;
  EXPECT(google::protobuf::TextFormat::ParseFromString(field + ": 21", &written));
  EXPECT(read.ParseFromString(written.SerializeAsString()) &&
         read.ShortDebugString() == field + ": 21");
  return std::to_string(GOOGLE_PROTOBUF_VERSION) + ' ' + field;
}
