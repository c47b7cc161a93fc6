// Random sequences of commands and crashes against a real daemon, compared with a model of where
// each state is.
#include <random>
#include <thread>

#include "tests/system/lineage.hpp"

namespace bulkhead::test {
namespace {

/// A state, and the mark of the version that wrote it.
struct Modelled {
  std::string marks;
  std::string writer;

  /// What the bolt "lineage" makes of it.
  [[nodiscard]] Modelled run_by(const std::string& mark) const {
    return {writer == mark ? marks : marks + mark + ' ', mark};
  }
};

class Lifecycle {
 public:
  Lifecycle(unsigned seed, bool rewinds) : random_(seed), rewinds_(rewinds), daemon_(rewinds) {}

  void take_a_step() {
    using Step = void (Lifecycle::*)();
    static const std::vector<std::pair<const char*, Step>> steps{
        {"submit", &Lifecycle::submit},
        {"submit", &Lifecycle::submit},
        {"fail to start", &Lifecycle::fail_to_start},
        {"fail to settle", &Lifecycle::fail_to_settle},
        {"fail to settle", &Lifecycle::fail_to_settle},
        {"die in a submit", &Lifecycle::die_in_a_submit},
        {"roll back", &Lifecycle::roll_back},
        {"kill", &Lifecycle::kill_it},
        {"restore", &Lifecycle::restore},
        {"empty", &Lifecycle::empty},
        {"die", &Lifecycle::die}};
    const auto& [name, step] = steps[random_() % steps.size()];
    taken_ += fmt::format("{}; ", name);
    INFO(taken_);
    (this->*step)();
    REQUIRE(daemon_.ask({"list"}).size() == (running_ ? 1 : 0));
    if (running_) REQUIRE(daemon_.marks() == running_->marks);
    REQUIRE(ids_in_trash().size() == trash_.size());
  }

  /// Runs each state that the model has, and so reads it.
  void check_all_states() {
    INFO(taken_);
    if (kept_) {
      daemon_.ask(daemon_.submitting(kept_->writer));
      CHECK(daemon_.marks() == kept_->marks);
    }
    const std::vector<std::string> ids = ids_in_trash();
    for (std::size_t i = 0; i < ids.size(); ++i) {
      daemon_.ask({"trash", "restore", "t", "--id", ids[i]});
      CHECK(daemon_.marks() == trash_.at(i).marks);
    }
  }

 private:
  bool toss() { return random_() % 2 == 0; }
  std::string new_mark() { return fmt::format("v{}", ++versions_); }

  /// The oldest first, without the copies that failed changes leave.
  [[nodiscard]] std::vector<std::string> ids_in_trash() const {
    std::vector<std::string> ids;
    for (const json& entry : daemon_.ask({"trash", "list"})) {
      if (!entry["cause"].get<std::string>().ends_with("failed-change"))
        ids.insert(ids.begin(), entry["id"].dump());
    }
    return ids;
  }

  std::optional<Modelled>& current() { return running_ ? running_ : kept_; }

  void set_current_aside() {
    if (const auto& state = current()) trash_.push_back(*state);
    running_.reset();
    kept_.reset();
  }

  void start(const std::string& mark) {
    running_ = current().value_or(Modelled()).run_by(mark);
    kept_.reset();
    marks_[daemon_.status("t")["version"]] = mark;
  }

  void submit() {
    const std::string mark = new_mark();
    Strings flags;
    if (toss()) flags = {"--settle", "20ms"};
    if (toss()) {
      flags.emplace_back(toss() ? "--fresh" : "--drop-state=lineage");
      set_current_aside();
    }
    daemon_.ask(daemon_.submitting(mark, flags));
    start(mark);
  }

  void fail_to_start() {
    const std::string mark = new_mark();
    daemon_.folder.write("broken-" + mark, "");
    Strings flags;
    if (toss()) flags = {"--settle", "10m"};
    if (toss()) flags.emplace_back("--fresh");
    REQUIRE(daemon_.call(daemon_.submitting(mark, flags)).status == 1);
  }

  void fail_to_settle() {
    const std::string mark = new_mark();
    const bool fresh = toss();
    const auto client = daemon_.begin_settling(mark, fresh ? Strings{"--fresh"} : Strings{});
    marks_[daemon_.status("t")["version"]] = mark;
    if (toss()) die();
    daemon_.crash_while_settling();
    REQUIRE(client->wait().status == 1);
    if (fresh || rewinds_ || !current()) return;
    if (running_) running_ = running_->run_by(mark).run_by(running_->writer);
    if (kept_) kept_ = kept_->run_by(mark);
  }

  /// Wherever the daemon dies, the submit has happened as a whole or not at all.
  void die_in_a_submit() {
    const std::string mark = new_mark();
    Process client(command(daemon_.submitting(mark, {"--fresh"})), daemon_.launch());
    eventually([&] { return client.has_ended() || fs::exists(daemon_.state() / "backups/t"); });
    std::this_thread::sleep_for(std::chrono::microseconds(random_() % 30'000));
    daemon_.stop(SIGKILL);
    client.wait();
    daemon_.start();
    const json all = daemon_.ask({"list"});
    if (all.empty() || marks_.contains(all[0]["version"])) return;
    set_current_aside();
    start(mark);
  }

  void roll_back() {
    const Result result = daemon_.call({"rollback", "t"});
    if (result.status == 0) {
      start(marks_.at(daemon_.status("t")["version"]));
    } else {
      REQUIRE_THAT(result.err, has(running_ ? "has no earlier version" : "no topology"));
    }
  }

  void kill_it() {
    if (!running_) return;
    if (toss()) {
      daemon_.ask({"kill", "t", "--keep-state"});
      kept_ = std::exchange(running_, std::nullopt);
    } else {
      daemon_.ask(toss() ? Strings{"kill", "t"} : Strings{"kill", "t", "--purge"});
      set_current_aside();
    }
    daemon_.ask({"repo", "gc"});
  }

  void restore() {
    if (trash_.empty()) return;
    daemon_.ask({"trash", "restore", "t"});
    const Modelled newest = trash_.back();
    trash_.pop_back();
    set_current_aside();
    running_ = newest;
  }

  void empty() {
    if (toss()) return;
    daemon_.ask({"trash", "empty"});
    trash_.clear();
  }

  void die() { daemon_.restart(SIGKILL); }

  std::mt19937 random_;
  bool rewinds_;
  Lineage daemon_;
  std::string taken_;
  int versions_ = 0;
  std::map<std::string, std::string> marks_;  ///< by the version's digest
  std::optional<Modelled> running_;
  std::optional<Modelled> kept_;
  std::vector<Modelled> trash_;  ///< the oldest first
};

TEST_CASE("no sequence of commands and crashes loses state that was not emptied from the trash") {
  const unsigned seed = GENERATE(range(1U, 5U));
  CAPTURE(seed);
  Lifecycle lifecycle(seed, seed % 2 == 0);
  for (int i = 0; i < 30; ++i) lifecycle.take_a_step();
  lifecycle.check_all_states();
}

}  // namespace
}  // namespace bulkhead::test
