#include "daemon/repository/s3_multipart.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace bulkhead::test {
namespace {

TEST_CASE("the parts of any file that S3 can hold are within its limits") {
  constexpr std::uint64_t gib = 1ULL << 30;
  const std::uint64_t size = GENERATE(values<std::uint64_t>(
      {repository::multipart_threshold + 1, 5 * gib + 1, (160'000ULL << 20) + 1, 50'000 * gib}));
  const std::uint64_t part = repository::part_size_for(size);
  CHECK(part >= 5 << 20);
  CHECK(part <= 5 * gib);
  CHECK(part * 10'000 >= size);
  CHECK_THROWS_WITH(repository::part_size_for(50'000 * gib + 1), has("too large for S3"));
}

TEST_CASE("a file for S3 is split without an empty part, and not at all if it is damaged") {
  const std::uint64_t part = repository::part_size_for(0);
  const std::uint64_t over = GENERATE(0, 1);
  const Folder folder;
  const fs::path path = folder.fill("file", 2 * part + over);
  const repository::VerifiedFile file{bundle::digest_of(path), path};
  const std::vector<repository::FileRange> parts = split_into_parts(file);
  REQUIRE(parts.size() == 2 + over);
  CHECK(parts[0].digest == bundle::digest_of(folder.fill("first", part)));
  CHECK(parts.back().offset + parts.back().size == 2 * part + over);
  flip_a_bit(path, part);
  CHECK_THROWS_WITH(split_into_parts(file), has("is damaged"));
}

}  // namespace
}  // namespace bulkhead::test
