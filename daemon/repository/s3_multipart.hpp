// Stores a large file in S3 part by part. One PUT takes 5 GiB at most, and starts again from the
// first byte after each fault.
#pragma once

#include "daemon/repository/s3_session.hpp"
#include "daemon/repository/store.hpp"

namespace bulkhead::repository {

/// Larger files are uploaded in parts.
constexpr std::uint64_t multipart_threshold = 64 << 20;

/// The size of each part but the last. Throws if the file is too large for S3's 10,000 parts.
std::uint64_t part_size_for(std::uint64_t file_size);

/// Reads the file once, for the digest of each part. Throws if the file is damaged.
std::vector<FileRange> split_into_parts(const VerifiedFile& file);

/// The object appears only if the parts together have the file's digest. On a failure the upload
/// is aborted, since S3 would keep its parts and charge for them. `is_stored` is asked when S3
/// does not know the upload that it is to complete, as happens if its first answer was lost.
void upload_in_parts(S3Session& session, const std::string& key, const VerifiedFile& file,
                     const std::function<bool()>& is_stored);

}  // namespace bulkhead::repository
