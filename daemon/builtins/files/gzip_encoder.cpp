#include "gzip_encoder.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace bulkhead::builtins {
namespace {

constexpr int window_with_gzip_wrapper = MAX_WBITS + 16;

/// Runs `step` with fresh room for its output, until it leaves some of that room.
template <class Step>
void pump_zlib(z_stream& stream, std::string_view input, Step step) {
  std::array<char, 32 << 10> room{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
  stream.avail_in = std::min<std::size_t>(input.size(), std::numeric_limits<uInt>::max());
  do {
    stream.next_out = reinterpret_cast<Bytef*>(room.data());
    stream.avail_out = room.size();
  } while (step(room.data(), room.size()) && stream.avail_out == 0);
}

}  // namespace

GzipEncoder::GzipEncoder() {
  constexpr int memory_level = 8;
  if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_with_gzip_wrapper,
                   memory_level, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
}

void GzipEncoder::append(std::string& out, std::string_view text) {
  pump_zlib(stream_, text, [&](const char* room, std::size_t size) {
    deflate(&stream_, Z_SYNC_FLUSH);
    out.append(room, size - stream_.avail_out);
    return true;
  });
}

std::string GzipEncoder::trailer() const {
  // A sync flush ends on a byte. These two are an empty block that is marked as the last.
  std::string bytes("\x03\x00", 2);
  for (const uLong word : {stream_.adler, stream_.total_in}) {
    for (const int shift : {0, 8, 16, 24}) bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

std::string GzipEncoder::member(std::string_view text) {
  std::string bytes;
  append(bytes, text);
  bytes += trailer();
  deflateReset(&stream_);
  return bytes;
}

std::size_t size_of_whole_gzip_members(std::string_view bytes) {
  z_stream stream{};
  if (inflateInit2(&stream, window_with_gzip_wrapper) != Z_OK) throw std::bad_alloc();
  std::size_t size = 0;
  for (int status = Z_STREAM_END; status == Z_STREAM_END && size < bytes.size();) {
    inflateReset(&stream);
    pump_zlib(stream, bytes.substr(size), [&](const char*, std::size_t) {
      status = inflate(&stream, Z_NO_FLUSH);
      return status == Z_OK;
    });
    if (status == Z_STREAM_END) size += stream.total_in;
  }
  inflateEnd(&stream);
  return size;
}

}  // namespace bulkhead::builtins
