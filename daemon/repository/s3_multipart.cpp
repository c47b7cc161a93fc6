#include "daemon/repository/s3_multipart.hpp"

#include <fmt/core.h>

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>
#include <utility>

#include "daemon/logs/console.hpp"

namespace bulkhead::repository {
namespace {

constexpr std::uint64_t usual_part = 16 << 20;
constexpr std::uint64_t largest_part = 5ULL << 30;
constexpr std::uint64_t most_parts = 10'000;
/// More than other requests get, since a failure wastes all the parts so far.
constexpr int attempts_in_upload = 8;
/// S3 may take minutes to join the parts, and sends next to nothing meanwhile.
constexpr std::chrono::minutes completion_timeout{5};

/// A daemon that stops waits for this.
constexpr std::chrono::seconds abort_timeout{5};

/// Returns the upload's id.
std::string create_upload(S3Session& session, const std::string& key) {
  std::istringstream xml(
      session
          .perform({.method = "POST", .key = key, .query = {{"uploads", ""}}, .result = "UploadId"})
          .body);
  boost::property_tree::ptree document;
  read_xml(xml, document);
  return document.get<std::string>("InitiateMultipartUploadResult.UploadId");
}

/// Returns the list of the parts, as the request that completes the upload takes it.
std::string send_parts(S3Session& session, const std::string& key, const std::string& upload_id,
                       const std::vector<FileRange>& parts) {
  std::string xml = R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
  std::size_t number = 0;
  for (const FileRange& part : parts) {
    ++number;
    const S3Session::Answer answer =
        session.perform({.method = "PUT",
                         .key = key,
                         .query = {{"partNumber", std::to_string(number)}, {"uploadId", upload_id}},
                         .content = part,
                         .attempts = attempts_in_upload});
    if (answer.etag.empty())
      throw std::runtime_error(fmt::format("S3 gave no ETag for part {} of {}", number, key));
    xml += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number,
                       boost::property_tree::xml_parser::encode_char_entities(answer.etag));
  }
  return xml + "</CompleteMultipartUpload>";
}

void abort_upload(S3Session& session, const std::string& key, const std::string& upload_id) {
  try {
    session.perform({.method = "DELETE",
                     .key = key,
                     .query = {{"uploadId", upload_id}},
                     .timeout = abort_timeout,
                     .cleans_up = true});
  } catch (const S3Error& error) {
    if (error.status() == 404) return;
    logs::print(
        {"warn", fmt::format("cannot abort the upload {} of {}, so its parts stay in S3: {}",
                             upload_id, key, error.what())});
  }
}

}  // namespace

std::uint64_t part_size_for(std::uint64_t file_size) {
  if (file_size > most_parts * largest_part) {
    throw std::runtime_error(fmt::format(
        "a file of {} bytes is too large for S3, which takes 10,000 parts of 5 GiB", file_size));
  }
  return std::max(usual_part, (file_size + most_parts - 1) / most_parts);
}

std::vector<FileRange> split_into_parts(const VerifiedFile& file) {
  const std::uint64_t part_size = part_size_for(file_size(file.path));
  std::vector<FileRange> parts;
  FileRange part{file.path};
  bundle::Hasher of_part;
  bundle::Hasher of_file;
  const auto end_part = [&] {
    part.digest = std::exchange(of_part, {}).finish();
    parts.push_back(part);
    part.offset += std::exchange(part.size, 0);
  };
  bundle::read_pieces(file.path, [&](std::string_view piece) {
    of_file.add(piece);
    while (!piece.empty()) {
      const std::string_view taken = piece.substr(0, part_size - part.size);
      of_part.add(taken);
      part.size += taken.size();
      piece.remove_prefix(taken.size());
      if (part.size == part_size) end_part();
    }
  });
  if (part.size > 0) end_part();
  if (of_file.finish() != file.digest) {
    throw std::runtime_error(
        fmt::format("{} is damaged, and is not stored in S3", file.path.string()));
  }
  return parts;
}

void upload_in_parts(S3Session& session, const std::string& key, const VerifiedFile& file,
                     const std::function<bool()>& is_stored) {
  const std::vector<FileRange> parts = split_into_parts(file);
  const std::string upload_id = create_upload(session, key);
  try {
    const std::string xml = send_parts(session, key, upload_id, parts);
    try {
      session.perform({.method = "POST",
                       .key = key,
                       .query = {{"uploadId", upload_id}},
                       .xml = xml,
                       .result = "CompleteMultipartUploadResult",
                       .attempts = attempts_in_upload,
                       .idle_timeout = completion_timeout});
    } catch (const S3Error& error) {
      if (error.status() != 404 || !is_stored()) throw;
    }
  } catch (const std::exception&) {
    abort_upload(session, key, upload_id);
    throw;
  }
}

}  // namespace bulkhead::repository
