#include "daemon/repository/s3_attempt.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace bulkhead::repository {
namespace {

constexpr std::size_t largest_error = 16 << 10;
/// A page of a listing has about a megabyte at most.
constexpr std::size_t largest_answer = 16 << 20;
constexpr long connect_seconds = 5;

int on_progress(void* /*data*/, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                curl_off_t /*sent*/) {
  return S3Session::is_cancelled() ? 1 : 0;
}

}  // namespace

void S3Attempt::run(const std::vector<std::string>& header_lines) {
  const auto add_header = [&](const std::string& line) {
    headers_.reset(libcurl().slist_append(headers_.release(), line.c_str()));
  };
  for (const std::string& line : header_lines) add_header(line);
  // Without a value, this keeps libcurl from calling the body of a POST a form.
  add_header("Content-Type:");
  if (download_.received > 0) add_header(fmt::format("Range: bytes={}-", download_.received));
  const auto set = libcurl().easy_setopt;
  set(curl_, CURLOPT_HTTPHEADER, headers_.get());
  set(curl_, CURLOPT_NOSIGNAL, 1L);
  // A timeout then does not wait for a name server that is silent.
  set(curl_, CURLOPT_QUICK_EXIT, 1L);
  set(curl_, CURLOPT_CONNECTTIMEOUT, connect_seconds);
  set(curl_, CURLOPT_TIMEOUT, static_cast<long>(request_.timeout.count()));
  set(curl_, CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(curl_, CURLOPT_LOW_SPEED_TIME, static_cast<long>(request_.idle_timeout.count()));
  set(curl_, CURLOPT_ERRORBUFFER, failure_.data());
  set(curl_, CURLOPT_WRITEFUNCTION, &on_write);
  set(curl_, CURLOPT_WRITEDATA, this);
  set(curl_, CURLOPT_NOPROGRESS, request_.cleans_up ? 1L : 0L);
  set(curl_, CURLOPT_XFERINFOFUNCTION, &on_progress);
  set_method();

  result_ = libcurl().easy_perform(curl_);
  if (thrown_) std::rethrow_exception(thrown_);
  // An empty object opens its sink too.
  if (status() == 200) receive({});
}

void S3Attempt::set_method() {
  const auto set = libcurl().easy_setopt;
  if (request_.method == "PUT") {
    file_ = posix::open_file(request_.content.file);
    posix::checked(lseek(file_.get(), request_.content.offset, SEEK_SET), "cannot seek in a file");
    set(curl_, CURLOPT_UPLOAD, 1L);
    set(curl_, CURLOPT_READFUNCTION, &on_read);
    set(curl_, CURLOPT_READDATA, this);
    set(curl_, CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.content.size));
  } else if (request_.method == "POST") {
    set(curl_, CURLOPT_POSTFIELDS, request_.xml.c_str());
  } else if (request_.method == "HEAD") {
    set(curl_, CURLOPT_NOBODY, 1L);
  } else {
    set(curl_, CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  }
}

std::size_t S3Attempt::on_read(char* buffer, std::size_t /*one*/, std::size_t size,
                               S3Attempt* self) {
  try {
    const FileRange& content = self->request_.content;
    const std::size_t wanted = std::min<std::uint64_t>(size, content.size - self->sent_);
    if (wanted == 0) return 0;
    const std::size_t got = posix::read_some(self->file_, {buffer, wanted}, content.file);
    if (got == 0) throw std::runtime_error(content.file.string() + " has shrunk during its upload");
    self->sent_ += got;
    return got;
  } catch (const std::exception&) {
    self->thrown_ = std::current_exception();
    return CURL_READFUNC_ABORT;
  }
}

std::size_t S3Attempt::on_write(const char* bytes, std::size_t /*one*/, std::size_t size,
                                S3Attempt* self) {
  try {
    self->receive({bytes, size});
    return size;
  } catch (const std::exception&) {
    self->thrown_ = std::current_exception();
    return 0;
  }
}

void S3Attempt::receive(std::string_view bytes) {
  const long code = response_code();
  const bool is_rest = code == 206 && download_.received > 0;
  if (!request_.open_sink || (code != 200 && !is_rest)) {
    if (body_.size() < (code == 200 ? largest_answer : largest_error)) body_ += bytes;
    return;
  }
  // A server may answer a request for the rest with the whole object.
  if (!has_received_ && !is_rest) download_ = {request_.open_sink()};
  has_received_ = true;
  download_.sink(bytes);
  download_.received += bytes.size();
}

long S3Attempt::response_code() const {
  long code = 0;
  libcurl().easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &code);
  return code;
}

bool S3Attempt::has_succeeded() const {
  if (request_.open_sink) return status() != 0 && has_received_;
  return status() / 100 == 2 &&
         (request_.result.empty() || body_.find("</" + request_.result + '>') != std::string::npos);
}

std::string S3Attempt::element(const std::string& name) const {
  const std::size_t start = body_.find('<' + name + '>');
  if (start == std::string::npos) return {};
  const std::string rest = body_.substr(start + name.size() + 2);
  return rest.substr(0, rest.find('<'));
}

std::string S3Attempt::header(const char* name) const {
  curl_header* found = nullptr;
  const CURLHcode result = libcurl().easy_header(curl_, name, 0, CURLH_HEADER, -1, &found);
  return result == CURLHE_OK ? found->value : "";
}

S3Session::Answer S3Attempt::answer() const {
  curl_off_t length = 0;
  libcurl().easy_getinfo(curl_, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
  return {body_, header("ETag"), static_cast<std::uint64_t>(length)};
}

}  // namespace bulkhead::repository
