// Random writes, rotations, stops and kills. Each line arrives once, or its loss is reported.
#include <random>
#include <thread>

#include "tests/system/copying.hpp"

namespace bulkhead::test {
namespace {

class RandomLogging {
 public:
  explicit RandomLogging(unsigned seed)
      : random_(seed),
        job_(seed % 2 == 0 ? "path: in/app.log" : "path: 'in/*'", seed % 4 == 3 ? 3 : 1) {
    job_.log("in/app.log", 5);
    job_.start();
  }

  void take_a_step() {
    using Step = std::pair<const char*, void (RandomLogging::*)()>;
    static constexpr std::array<Step, 14> steps{{{"write", &RandomLogging::write},
                                                 {"write", &RandomLogging::write},
                                                 {"write", &RandomLogging::write},
                                                 {"rename", &RandomLogging::rename},
                                                 {"copytruncate", &RandomLogging::copy_truncate},
                                                 {"compress", &RandomLogging::compress},
                                                 {"replace", &RandomLogging::replace_by_copy},
                                                 {"destroy", &RandomLogging::destroy},
                                                 {"pause", &RandomLogging::pause},
                                                 {"start", &RandomLogging::start},
                                                 {"start", &RandomLogging::start},
                                                 {"stop", &RandomLogging::stop},
                                                 {"kill", &RandomLogging::kill},
                                                 {"batch", &RandomLogging::batch}}};
    const auto [name, step] = steps.at(random_() % steps.size());
    history_ += fmt::format("[{}]\n", name);
    (this->*step)();
  }

  void finish() { batch(); }

 private:
  static constexpr const char* log = "in/app.log";

  void write() {
    const std::string text = job_.new_lines(std::array{1, 8, 150, 3000}.at(random_() % 4));
    const std::size_t cut = random_() % text.size();
    job_.append(log, text.substr(0, cut));
    if (random_() % 4 == 0) pause();
    job_.append(log, text.substr(cut));
  }
  void rename() {
    shift_rotated_logs(job_, ++rotations_);
    job_.rename(log, "in/app.log.1");
    job_.append(log, "");
    if (random_() % 2 == 0) job_.log("in/app.log.1", 2);
  }
  void copy_truncate() {
    shift_rotated_logs(job_, ++rotations_);
    fs::copy_file(job_ / log, job_ / "in/app.log.1");
    if (random_() % 2 == 0) pause();
    fs::resize_file(job_ / log, 0);
  }
  void compress() {
    const std::string name = fmt::format("in/app.log.{}", 1 + random_() % 2);
    if (fs::exists(job_ / name)) job_.compress(name);
  }
  void replace_by_copy() {
    fs::copy_file(job_ / log, job_ / "in/.next");
    job_.rename("in/.next", log);
  }
  /// The next run has to report the lines that nobody could read.
  void destroy() {
    job_.log(log, 3);
    batch();
    job_.append(log, "destroyed\n");
    if (random_() % 2 == 0) fs::remove(job_ / log);
    job_.write(log, job_.new_lines(static_cast<int>(random_() % 3) * 100));
    const std::string said = job_.batch().err;
    history_ += said;
    INFO(history_);
    REQUIRE_THAT(said, has("lost"));
  }

  void pause() { std::this_thread::sleep_for(std::chrono::milliseconds(random_() % 200)); }
  void start() {
    if (!job_.is_running()) job_.start();
  }
  void stop() {
    if (job_.is_running()) history_ += job_.stop();
  }
  void kill() {
    if (job_.is_running()) history_ += job_.stop(SIGKILL);
  }
  void batch() {
    stop();
    const Result result = job_.batch();
    history_ += result.err;
    for (const std::string& name : files_below(job_ / "in"))
      history_ += fmt::format("{} has {} bytes\n", name, fs::file_size(job_ / "in" / name));
    INFO(history_);
    REQUIRE(result.status == 0);
    job_.require_each_line_once();
  }

  std::mt19937 random_;
  Copying job_;
  int rotations_ = 0;
  std::string history_;
};

void log_at_random(unsigned seed) {
  CAPTURE(seed);
  RandomLogging logging(seed);
  for (int step = 0; step < 50; ++step) logging.take_a_step();
  logging.finish();
}

TEST_CASE("through random rotations and kills, each line arrives once or its loss is reported") {
  log_at_random(GENERATE(range(0U, 8U)));
}

TEST_CASE("each line arrives once through many more random rotations", "[.soak]") {
  log_at_random(GENERATE(range(8U, 200U)));
}

}  // namespace
}  // namespace bulkhead::test
