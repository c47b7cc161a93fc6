#include "daemon/engine/checkpoint/format.hpp"

namespace bulkhead::engine {

CheckpointHeader read_header(Decoder& in) {
  // A text of its own, so that it can grow at its end.
  Decoder own(in.text());
  CheckpointHeader header;
  for (std::uint64_t* number : {&header.id, &header.ending, &header.given_up})
    *number = own.number();
  header.run = own.text();
  return header;
}

void put_header(std::string& out, const CheckpointHeader& header) {
  std::string own;
  for (const std::uint64_t number : {header.id, header.ending, header.given_up})
    put_number(own, number);
  put_text(own, header.run);
  put_text(out, own);
}

StateDescriptor read_descriptor(Decoder& in) {
  StateDescriptor state;
  for (std::string* text : {&state.component, &state.name, &state.type, &state.key})
    *text = in.text();
  for (std::uint64_t* number :
       {&state.parallelism, &state.task, &state.scope, &state.flags, &state.size}) {
    *number = in.number();
  }
  return state;
}

void put_descriptor(std::string& out, const StateDescriptor& state) {
  for (const std::string* text : {&state.component, &state.name, &state.type, &state.key})
    put_text(out, *text);
  for (const std::uint64_t number :
       {state.parallelism, state.task, state.scope, state.flags, state.size}) {
    put_number(out, number);
  }
}

}  // namespace bulkhead::engine
