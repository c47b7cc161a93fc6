#include "client.hpp"

#include <algorithm>

namespace bulkhead::builtins::http {
namespace {

constexpr int cancel_poll_ms = 100;
/// Far more is kept than is shown, so that a credential is still whole where the excerpt ends.
constexpr std::size_t kept_answer_bytes = 64 << 10;
constexpr std::size_t shown_answer_bytes = 300;
constexpr std::chrono::seconds longest_retry_after = std::chrono::hours(1);

std::size_t keep_answer(char* data, std::size_t /*one*/, std::size_t size, void* kept) {
  auto& answer = *static_cast<std::string*>(kept);
  answer.append(data, std::min(size, kept_answer_bytes - answer.size()));
  return size;
}

}  // namespace

template <class Value>
void Client::set(CURLoption option, Value value) {
  if (const CURLcode code = curl_easy_setopt(easy_.get(), option, value); code != CURLE_OK)
    throw Error(std::string("libcurl refuses a setting: ") + curl_easy_strerror(code));
}

Client::Client(const Endpoint& endpoint, std::function<bool()> is_cancelled)
    : endpoint_(endpoint), is_cancelled_(std::move(is_cancelled)) {
  static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  multi_.reset(curl_multi_init());
  easy_.reset(curl_easy_init());
  if (initialized != CURLE_OK || !multi_ || !easy_) throw Error("libcurl cannot be initialised");
  // By default it follows no redirect, and verifies the certificate and the host's name.
  set(CURLOPT_URL, endpoint.url().c_str());
  set(CURLOPT_CUSTOMREQUEST, endpoint.method().c_str());
  set(CURLOPT_USERAGENT, "bulkhead");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(endpoint.timeout().count()));
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_WRITEFUNCTION, keep_answer);
  set(CURLOPT_WRITEDATA, &answer_);
  if (std::string pem = endpoint.ca_certificates(); !pem.empty()) {
    curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
    set(CURLOPT_CAINFO_BLOB, &blob);
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
}

CURLcode Client::perform() {
  curl_multi_add_handle(multi_.get(), easy_.get());
  int running = 0;
  while (curl_multi_perform(multi_.get(), &running) == CURLM_OK && running > 0 && !is_cancelled_())
    curl_multi_poll(multi_.get(), nullptr, 0, cancel_poll_ms, nullptr);
  int left = 0;
  const CURLMsg* done = curl_multi_info_read(multi_.get(), &left);
  const CURLcode code = done != nullptr ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
  curl_multi_remove_handle(multi_.get(), easy_.get());
  return code;
}

Response Client::send(const std::string& body, const std::string& idempotency_key) {
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, ("Idempotency-Key: " + idempotency_key).c_str()),
      curl_slist_free_all);
  for (const std::string& line : endpoint_.headers()) {
    if (!headers || curl_slist_append(headers.get(), line.c_str()) == nullptr)
      throw std::bad_alloc();
  }
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  set(CURLOPT_POSTFIELDS, body.data());
  answer_.clear();
  error_.front() = '\0';
  const CURLcode code = perform();

  Response response;
  // Once the status has come, it counts even if the rest of the answer is cut off.
  curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &response.status);
  if (response.status < 200) {
    long request_bytes = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_REQUEST_SIZE, &request_bytes);
    const std::string cause = error_.front() != '\0' ? error_.data() : curl_easy_strerror(code);
    return {.was_sent = request_bytes > 0, .summary = endpoint_.without_credentials(cause)};
  }
  curl_off_t seconds = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &seconds);
  response.retry_after = std::clamp(std::chrono::seconds(seconds), {}, longest_retry_after);
  response.summary = "status " + std::to_string(response.status);
  if (response.status >= 300) response.summary += summarize_body();
  return response;
}

/// In printable ASCII, since a server may send any bytes.
std::string Client::summarize_body() const {
  std::string text = endpoint_.without_credentials(answer_).substr(0, shown_answer_bytes);
  for (char& c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ') c = ' ';
    if (byte > '~') c = '?';
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text.empty() ? text : ": " + text;
}

}  // namespace bulkhead::builtins::http
