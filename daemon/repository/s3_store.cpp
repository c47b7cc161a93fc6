#include "daemon/repository/s3_store.hpp"

#include <fmt/core.h>

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "daemon/logs/console.hpp"
#include "daemon/repository/s3_multipart.hpp"
#include "isolation/posix/descriptor.hpp"

namespace bulkhead::repository {
namespace {

constexpr std::size_t largest_page = 1000;
/// Up to this many files are asked after one by one.
constexpr std::size_t most_single_requests = 64;
/// The longest that S3 may hold up the start of the daemon.
constexpr std::chrono::seconds health_timeout{3};

}  // namespace

S3Store::S3Store(std::string_view url) : url_(url), account_(S3Account::from_environment()) {
  url.remove_prefix(std::string_view("s3://").size());
  while (url.ends_with('/')) url.remove_suffix(1);
  bucket_ = url.substr(0, url.find('/'));
  folder_ = fmt::format("{}/sha256/", url.substr(bucket_.size())).substr(1);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("./_-").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (bucket_.empty() || !std::ranges::all_of(url, is_plain)) {
    throw std::runtime_error(fmt::format(
        "repository {}: give s3://BUCKET/PREFIX, of letters, digits, and . / _ -", url_));
  }
  // A machine that lacks libcurl is told now, and not at its first submit.
  idle_.push_back(std::make_unique<S3Session>(account_, bucket_));
}

std::shared_ptr<S3Session> S3Store::borrow() const {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) idle_.push_back(std::make_unique<S3Session>(account_, bucket_));
  S3Session* session = idle_.back().release();
  idle_.pop_back();
  return {session, [this](S3Session* returned) {
            const std::lock_guard again(mutex_);
            idle_.emplace_back(returned);
          }};
}

void S3Store::report_health() const {
  S3Session::Request request = list_request("", 1);
  request.attempts = 1;
  request.timeout = health_timeout;
  const auto report = [&](const char* level, const char* state, const std::exception& error) {
    logs::print({level, fmt::format("the repository {} {}, and submits fail while that lasts: {}",
                                    url_, state, error.what())});
  };
  try {
    Sizes ignored;
    read_page(borrow()->perform(request).body, ignored);
  } catch (const S3Error& error) {
    if (error.is_transient()) {
      report("warn", "is unreachable", error);
    } else {
      report("error", "cannot be used", error);
    }
  } catch (const std::runtime_error& error) {
    report("error", "cannot be used", error);
  }
}

S3Session::Request S3Store::list_request(const std::string& token, std::size_t page_size) const {
  S3Session::Request request;
  request.query = {
      {"list-type", "2"}, {"max-keys", std::to_string(page_size)}, {"prefix", folder_}};
  if (!token.empty()) request.query["continuation-token"] = token;
  return request;
}

std::string S3Store::read_page(const std::string& xml, Sizes& found) const {
  try {
    std::istringstream input(xml);
    boost::property_tree::ptree document;
    read_xml(input, document);
    const auto& page = document.get_child("ListBucketResult");
    for (const auto& [name, entry] : page) {
      if (name != "Contents") continue;
      found[entry.get<std::string>("Key").erase(0, folder_.size())] =
          entry.get<std::uint64_t>("Size");
    }
    if (!page.get("IsTruncated", false)) return {};
    std::string token = page.get("NextContinuationToken", "");
    if (token.empty()) {
      throw std::runtime_error(
          fmt::format("the listing of {} breaks off without a continuation token", url_));
    }
    return token;
  } catch (const boost::property_tree::ptree_error& error) {
    throw std::runtime_error(fmt::format("what answers for {} is not S3: {}", url_, error.what()));
  }
}

Sizes S3Store::list_all(S3Session& session) const {
  Sizes stored;
  std::set<std::string> used_tokens;
  std::string token;
  do {
    if (!used_tokens.insert(token).second) {
      throw std::runtime_error(
          fmt::format("the listing of {} never ends: a continuation token came twice", url_));
    }
    token = read_page(session.perform(list_request(token, largest_page)).body, stored);
  } while (!token.empty());
  return stored;
}

std::set<Digest> S3Store::present(const Sizes& files) const {
  const auto session = borrow();
  Sizes stored;
  if (files.size() > most_single_requests) {
    stored = list_all(*session);
  } else {
    // The answer to a HEAD has no body to tell a missing bucket by, so a listing comes first.
    read_page(session->perform(list_request("", 1)).body, stored);
    for (const auto& [digest, size] : files) {
      if (const auto answer = session->find({"HEAD", folder_ + digest}))
        stored[digest] = answer->content_length;
    }
  }
  std::set<Digest> found;
  for (const auto& [digest, size] : files) {
    const std::lock_guard lock(mutex_);
    if (stored.contains(digest) && stored[digest] == size && !damaged_.contains(digest))
      found.insert(digest);
  }
  return found;
}

bool S3Store::download(const Digest& digest, const std::filesystem::path& to) const {
  bundle::Hasher hasher;
  posix::Descriptor file;
  S3Session::Request request{"GET", folder_ + digest};
  request.open_sink = [&] {
    hasher = {};
    if (!to.empty()) {
      std::filesystem::remove(to);
      file = posix::open_file(to, O_WRONLY | O_CREAT, 0444);
    }
    return [&](std::string_view piece) {
      hasher.add(piece);
      if (file) posix::write_all(file, piece, to);
    };
  };
  if (!borrow()->find(request)) return false;
  if (hasher.finish() == digest) return true;
  const std::lock_guard lock(mutex_);
  damaged_.insert(digest);
  return false;
}

bool S3Store::is_intact(const Digest& digest) const { return download(digest, {}); }

bool S3Store::fetch(const Digest& digest, const std::filesystem::path& to) const {
  return download(digest, to);
}

void S3Store::store(const std::vector<VerifiedFile>& files) {
  const auto session = borrow();
  for (const VerifiedFile& file : files) {
    const std::string key = folder_ + file.digest;
    const std::uint64_t size = file_size(file.path);
    if (size > multipart_threshold) {
      upload_in_parts(*session, key, file, [&] { return is_intact(file.digest); });
    } else {
      session->perform({.method = "PUT", .key = key, .content = {file.path, 0, size, file.digest}});
    }
    const std::lock_guard lock(mutex_);
    damaged_.erase(file.digest);
  }
}

}  // namespace bulkhead::repository
