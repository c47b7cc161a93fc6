#include "daemon/changelog/format.hpp"

namespace bulkhead::changelog {
namespace {

using engine::put_number;
using engine::put_text;

constexpr std::uint64_t marker_version = 1;

}  // namespace

void SenderWatermark::encode(std::string& out) const {
  put_number(out, time);
  put_number(out, is_idle ? 1 : 0);
}

SenderWatermark SenderWatermark::decode(engine::Decoder& in) {
  return {static_cast<std::int64_t>(in.number()), in.number() != 0};
}

std::string Marker::encode() const {
  std::string out;
  for (const std::uint64_t number :
       {marker_version, lineage, checkpoint, partition_count, last_state_number})
    put_number(out, number);
  put_number(out, shapes.size());
  for (const std::string& shape : shapes) put_text(out, shape);
  put_number(out, positions.size());
  for (const auto& [input, offset] : positions) {
    put_text(out, input.topic);
    put_number(out, input.partition);
    put_number(out, offset);
  }
  put_number(out, last_read.size());
  for (const auto& [input, record] : last_read) {
    put_text(out, input.topic);
    put_number(out, input.partition);
    put_number(out, record.offset);
    put_number(out, record.timestamp);
    put_number(out, record.bytes);
  }
  put_number(out, watermarks.size());
  for (const auto& [topic, senders] : watermarks) {
    put_text(out, topic);
    put_number(out, senders.size());
    for (const SenderWatermark& sender : senders) sender.encode(out);
  }
  put_number(out, states.size());
  for (const auto& [number, state] : states) {
    put_number(out, number);
    engine::put_descriptor(out, state.descriptor);
    put_number(out, state.may_expire ? 1 : 0);
  }
  return out;
}

Marker Marker::decode(std::string_view bytes) {
  engine::Decoder in(bytes);
  if (in.number() != marker_version)
    throw std::runtime_error("the changelog has a format that this release cannot read");
  Marker marker;
  for (std::uint64_t* number :
       {&marker.lineage, &marker.checkpoint, &marker.partition_count, &marker.last_state_number})
    *number = in.number();
  for (std::uint64_t left = in.number(); left > 0; --left) marker.shapes.emplace_back(in.text());
  for (std::uint64_t left = in.number(); left > 0; --left) {
    const TopicPartition input{std::string(in.text()), static_cast<std::int32_t>(in.number())};
    marker.positions[input] = static_cast<std::int64_t>(in.number());
  }
  for (std::uint64_t left = in.number(); left > 0; --left) {
    const TopicPartition input{std::string(in.text()), static_cast<std::int32_t>(in.number())};
    marker.last_read[input] = {static_cast<std::int64_t>(in.number()),
                               static_cast<std::int64_t>(in.number()), in.number()};
  }
  for (std::uint64_t left = in.number(); left > 0; --left) {
    std::vector<SenderWatermark>& senders = marker.watermarks[std::string(in.text())];
    for (std::uint64_t count = in.number(); count > 0; --count)
      senders.push_back(SenderWatermark::decode(in));
  }
  for (std::uint64_t left = in.number(); left > 0; --left) {
    const std::uint64_t number = in.number();
    marker.states[number] = {engine::read_descriptor(in), in.number() != 0};
  }
  return marker;
}

std::string control_key(std::uint64_t state_number) {
  std::string key;
  put_number(key, 0);
  put_number(key, state_number);
  return key;
}

}  // namespace bulkhead::changelog
