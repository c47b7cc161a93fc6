// Enriches tuples by HTTP without blocking: `execute` only holds its input, and one thread drives
// all the requests.
#include <curl/curl.h>

#include <atomic>
#include <bulkhead/bulkhead.hpp>
#include <mutex>
#include <thread>

class LookUp : public bulkhead::Bolt {
 public:
  void prepare(bulkhead::Context& context) override {
    context_ = &context;
    url_ = context.config().get<std::string>("url");
    thread_ = std::thread([this] { drive(); });
  }

  void execute(const bulkhead::Tuple& input, bulkhead::Collector& out) override {
    auto request = std::make_unique<Request>();
    request->input = out.hold(input);
    const auto key = input.get<std::string>(0);
    const std::unique_ptr<char, void (*)(void*)> escaped(
        curl_easy_escape(nullptr, key.c_str(), static_cast<int>(key.size())), curl_free);
    const curl_write_callback take = [](char* data, std::size_t, std::size_t size, void* body) {
      static_cast<std::string*>(body)->append(data, size);
      return size;
    };
    CURL* easy = request->easy.get();
    curl_easy_setopt(easy, CURLOPT_URL, (url_ + escaped.get()).c_str());
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &request->body);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, 20L);
    const std::lock_guard lock(mutex_);
    waiting_.emplace(Clock::now(), std::move(request));
    curl_multi_wakeup(multi_.get());
  }

  void cleanup() override {
    stopping_ = true;
    curl_multi_wakeup(multi_.get());
    thread_.join();
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Request {
    bulkhead::Held input;
    std::unique_ptr<CURL, void (*)(CURL*)> easy{curl_easy_init(), curl_easy_cleanup};
    std::string body;
    std::chrono::milliseconds delay{5};
  };

  void drive() {
    while (!stopping_) {
      start_those_due();
      int left = 0;
      curl_multi_perform(multi_.get(), &left);
      while (const CURLMsg* done = curl_multi_info_read(multi_.get(), &left)) {
        conclude(done->easy_handle, done->data.result);
      }
      curl_multi_poll(multi_.get(), nullptr, 0, 50, nullptr);
    }
    for (const auto& [easy, request] : flying_) curl_multi_remove_handle(multi_.get(), easy);
  }

  void start_those_due() {
    const std::lock_guard lock(mutex_);
    while (!waiting_.empty() && waiting_.begin()->first <= Clock::now()) {
      auto request = std::move(waiting_.extract(waiting_.begin()).mapped());
      CURL* easy = request->easy.get();
      curl_multi_add_handle(multi_.get(), easy);
      flying_.emplace(easy, std::move(request));
    }
  }

  void conclude(CURL* easy, CURLcode result) {
    curl_multi_remove_handle(multi_.get(), easy);
    auto request = std::move(flying_.extract(easy).mapped());
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    if (result != CURLE_OK || status >= 500) {
      // An outage says nothing against the record, so it is not failed.
      context_->set_trouble(result != CURLE_OK ? curl_easy_strerror(result)
                                               : "the server is failing");
      request->input.reset_timeout();
      request->body.clear();
      request->delay = std::min(2 * request->delay, std::chrono::milliseconds(1000));
      const auto due = Clock::now() + request->delay;
      const std::lock_guard lock(mutex_);
      waiting_.emplace(due, std::move(request));
    } else if (status != 200) {
      request->input.fail("HTTP status " + std::to_string(status));
    } else {
      context_->set_trouble("");
      context_->post([request = std::move(request)](bulkhead::Collector& out) {
        out.anchored(request->input).emit(request->input.tuple().get(0), request->body);
        request->input.ack();
      });
    }
  }

  bulkhead::Context* context_ = nullptr;
  std::string url_;
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{curl_multi_init(), curl_multi_cleanup};
  std::map<CURL*, std::unique_ptr<Request>> flying_;
  std::mutex mutex_;
  std::multimap<Clock::time_point, std::unique_ptr<Request>> waiting_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};
BULKHEAD_BOLT(LookUp, "look-up", "key", "answer");
BULKHEAD_CONFIG(LookUp, "url", "string");
