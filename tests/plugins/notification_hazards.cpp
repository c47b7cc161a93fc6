// Facilities for which libc starts threads by itself. Each bolt emits "ok", or throws.
#include <aio.h>
#include <fcntl.h>
#include <mqueue.h>
#include <netdb.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "answer.hpp"

namespace {

/// A callback that needs its thread to be set up for this namespace's libc.
class Callback {
 public:
  sigevent event() {
    sigevent made{};
    made.sigev_notify = SIGEV_THREAD;
    made.sigev_value.sival_ptr = new std::shared_ptr<std::promise<std::string>>(result_);
    made.sigev_notify_function = [](sigval value) {
      const std::unique_ptr<decltype(result_)> result(
          static_cast<decltype(result_)*>(value.sival_ptr));
      volatile int letter = 'o';
      (*result)->set_value(isalpha(letter) != 0 ? "ok" : "not a letter");
    };
    return made;
  }

  std::string await() { return result_->get_future().get(); }

 private:
  std::shared_ptr<std::promise<std::string>> result_ =
      std::make_shared<std::promise<std::string>>();
};

std::string timer() {
  Callback callback;
  sigevent event = callback.event();
  timer_t id{};
  const itimerspec soon{{}, {0, 1'000'000}};
  EXPECT(timer_create(CLOCK_MONOTONIC, &event, &id) == 0 &&
         timer_settime(id, 0, &soon, nullptr) == 0);
  std::string result = callback.await();
  EXPECT(timer_delete(id) == 0);
  EXPECT(timer_create(-99, nullptr, &id) == -1 && errno == EINVAL);
  return result;
}
ANSWER(timer, "timer");

std::string asynchronous_io() {
  Callback callback;
  std::array<char, 4> bytes{1, 1, 1, 1};
  aiocb64 request{};
  request.aio_fildes = open("/dev/zero", O_RDONLY);
  request.aio_buf = bytes.data();
  request.aio_nbytes = bytes.size();
  request.aio_sigevent = callback.event();
  const aiocb64* const awaited = &request;
  EXPECT(aio_read64(&request) == 0 && aio_suspend64(&awaited, 1, nullptr) == 0);
  std::string result = callback.await();
  EXPECT(aio_error64(&request) == 0 && aio_return64(&request) == 4 && bytes[3] == 0);
  close(request.aio_fildes);
  return result;
}
ANSWER(asynchronous_io, "aio");

std::string message_queue() {
  Callback callback;
  const std::string name = "/bulkhead-test-" + std::to_string(gettid());
  mq_attr small{.mq_maxmsg = 1, .mq_msgsize = 8};
  const mqd_t queue = mq_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600, &small);
  mq_unlink(name.c_str());
  const sigevent event = callback.event();
  EXPECT(queue >= 0 && mq_notify(queue, &event) == 0 && mq_send(queue, "x", 1, 0) == 0);
  std::string result = callback.await();
  mq_close(queue);
  return result;
}
ANSWER(message_queue, "message-queue");

std::string name_lookup() {
  Callback callback;
  gaicb request{.ar_name = "localhost"};
  gaicb* list = &request;
  sigevent event = callback.event();
  EXPECT(getaddrinfo_a(GAI_NOWAIT, &list, 1, &event) == 0);
  const int waited = gai_suspend(&list, 1, nullptr);
  EXPECT((waited == 0 || waited == EAI_ALLDONE) && gai_error(&request) == 0 &&
         request.ar_result != nullptr);
  freeaddrinfo(request.ar_result);
  return callback.await();
}
ANSWER(name_lookup, "name-lookup");

}  // namespace
