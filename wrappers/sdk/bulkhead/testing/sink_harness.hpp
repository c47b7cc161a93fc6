// Takes a sink through checkpoints, crashes and restarts, inside a test program and with no daemon.
// Compile the sink's source into that program.
#pragma once

#include <bulkhead/sink.hpp>
#include <bulkhead/testing/stand_in.hpp>

namespace bulkhead {
inline namespace sdk2 {
namespace testing {

struct DeadLetter {
  Row row;
  std::string reason;
};

/// The sink starts at the first call that needs it, and again after `crash`, `stop` and `finish`,
/// from its last checkpoint. The guarantee is exactly-once unless `topology.guarantee` is set.
class SinkHarness {
 public:
  /// `class_name` is as in the annotation, and `fields` are those of the input.
  SinkHarness(std::string_view class_name, Fields fields)
      : name_(class_name), fields_(std::move(fields)) {
    for (const auto& [key, text] : LinkedClass(BH_BOLT, name_).defaults) set(key, text);
    set("topology.guarantee", "exactly-once");
    set("topology.inputs", std::vector{std::tuple("input", "default", fields_)});
  }
  SinkHarness(const SinkHarness&) = delete;
  SinkHarness& operator=(const SinkHarness&) = delete;
  ~SinkHarness() { crash(); }

  /// It holds from the next start on.
  template <class T>
  void set(const std::string& key, const T& value) {
    detail::Scratch scratch;
    config_.insert_or_assign(key, OwnedValue(detail::encode(value, scratch)));
  }

  /// Executes one tuple. The result is valid until the run ends.
  template <class... Values>
  const Outcome& feed(const Values&... values) {
    if (sizeof...(Values) != fields_.size()) throw Error("feed needs one value for each field");
    [[maybe_unused]] detail::Scratch scratch;
    const std::array<bh_value, sizeof...(Values)> raw{detail::encode(values, scratch)...};
    return execute({"input", "default", fields_, raw.data()});
  }

  /// Takes a checkpoint and makes it durable, without telling the sink so.
  void snapshot() {
    Run& run = started();
    run_posted();
    call(calls().flush);
    call(calls().snapshot, ++checkpoint_);
    if (run.phase != BH_PHASE_FINISHED) {
      saved_.clear();
      for (const auto& [name, store] : run.states) saved_[name] = {store.spec, store.entries};
    }
    for (DeadLetter& letter : std::exchange(run.letters, {})) letters_.push_back(std::move(letter));
    resumption_ = BH_INTERRUPTED;
  }

  void checkpoint() {
    snapshot();
    call(calls().committed, checkpoint_);
  }

  /// Waits until a CheckpointedSink has written all that is due. False if that takes over
  /// `patience`.
  bool settle(std::chrono::milliseconds patience = std::chrono::seconds(10)) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    started();
    for (;;) {
      const bool is_written = metric("unwrittenBytes") == 0;
      run_posted();
      if (is_written) return true;
      if (std::chrono::steady_clock::now() >= deadline) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  /// Ends the run, and loses all that is in no checkpoint.
  void crash() {
    if (!run_) return;
    if (run_->is_open && calls().close != nullptr) calls().close(run_->self);
    for (const auto& [posted, data] : take_posted()) posted(data, 1);
    if (run_->self != nullptr) calls().destroy(run_->self);
    run_.reset();
  }

  /// Ends the run as an upgrade does.
  void stop() {
    drain();
    crash();
    resumption_ = BH_STOPPED;
  }

  /// Ends the input. What is fed between this and `finish` is like the rows that bolts emit in
  /// their own `finish`.
  void drain() {
    if (std::exchange(started().phase, BH_PHASE_ENDING) == BH_PHASE_ENDING) return;
    checkpoint();
    checkpoint();
  }

  void finish() {
    drain();
    call(calls().finish);
    run_->phase = BH_PHASE_FINISHED;
    checkpoint();
    crash();
    resumption_ = BH_FINISHED;
  }

  /// Those that a checkpoint has made durable.
  const std::vector<DeadLetter>& dead_letters() const { return letters_; }
  void replay_dead_letters() {
    for (const DeadLetter& letter : std::exchange(letters_, {})) execute(letter.row);
  }

  /// Of this run, with its troubles.
  std::vector<std::string> log() {
    const std::lock_guard lock(started().mutex);
    return run_->log;
  }

  double metric(const std::string& name) {
    const std::lock_guard lock(started().mutex);
    return run_->metrics.at(name).value;
  }

 private:
  struct Run : StandIn {
    using StandIn::StandIn;

    bh_context context{};
    void* self = nullptr;
    bool is_open = false;
    std::uint32_t phase = BH_PHASE_RUNNING;
    std::vector<DeadLetter> letters;
  };
  struct SavedState {
    bh_state_spec spec{};
    decltype(StandIn::Store::entries) entries;
  };

  static Run& of(bh_task* task) { return static_cast<Run&>(*reinterpret_cast<StandIn*>(task)); }

  static const void* get_extension(const char* name) {
    static constexpr bh_two_phase two_phase{
        [](bh_task* task, const bh_tuple* record, std::uint64_t, bh_text reason) -> bh_status {
          const Row row(std::string(detail::view(of(task).context.component)), "default",
                        fields_of(Tuple(*record)), record->values);
          of(task).letters.push_back({row, std::string(detail::view(reason))});
          return BH_OK;
        },
        [](bh_task*) -> bh_status { return BH_OK; },
        [](bh_task* task, std::uint32_t* phase) -> bh_status {
          *phase = of(task).phase;
          return BH_OK;
        }};
    static constexpr bh_unwritten unwritten{[](bh_task*, std::uint64_t) {},
                                            [](bh_task*) { return BH_ALL_WRITTEN; }};
    if (std::string_view(name) == BH_TWO_PHASE) return &two_phase;
    if (std::string_view(name) == BH_UNWRITTEN) return &unwritten;
    return StandIn::calls().get_extension(name);
  }

  static const bh_host& host() {
    static const bh_host table = [] {
      bh_host extended = StandIn::calls();
      extended.get_extension = get_extension;
      return extended;
    }();
    return table;
  }

  const bh_bolt_calls& calls() const {
    return *static_cast<const bh_bolt_calls*>(run_->type.calls);
  }

  template <class... Arguments>
  void call(bh_status (*function)(void*, Arguments...), Arguments... arguments) {
    if (function != nullptr) detail::check(host(), function(run_->self, arguments...));
  }

  Run& started() {
    if (run_ && run_->is_open) return *run_;
    crash();
    run_ = std::make_unique<Run>(name_);
    run_->config = config_;
    for (const auto& [name, state] : saved_)
      run_->states.emplace(name, StandIn::Store{*run_, state.spec, nullptr, state.entries});
    bh_context& context = run_->context;
    context.size = sizeof context;
    context.task_count = context.task_id = context.input_tasks = 1;
    context.host = &host();
    context.task = reinterpret_cast<bh_task*>(static_cast<StandIn*>(run_.get()));
    context.topology = detail::text("test");
    context.component = detail::text(name_);
    context.data_folder = detail::text(folder_);
    context.resumption = resumption_;
    detail::check(host(), calls().create(&context, &run_->self));
    call(calls().open);
    run_->is_open = true;
    checkpoint();
    return *run_;
  }

  const Outcome& execute(Row row) {
    Run& run = started();
    run.inputs.push_back({run, std::move(row), {}, 1});
    StandIn::Input& input = run.inputs.back();
    run.current = &input;
    const bh_status status = calls().execute(run.self, &input.row.raw());
    run.current = nullptr;
    StandIn::settle(input, status != BH_OK, StandIn::reason());
    return input.outcome;
  }

  std::vector<std::pair<bh_posted, void*>> take_posted() {
    const std::lock_guard lock(run_->mutex);
    return std::exchange(run_->posted, {});
  }

  void run_posted() {
    for (const auto& [posted, data] : take_posted()) detail::check(host(), posted(data, 0));
  }

  std::string name_;
  Fields fields_;
  std::string folder_ = std::filesystem::current_path();
  decltype(StandIn::config) config_;
  std::map<std::string, SavedState> saved_;
  std::vector<DeadLetter> letters_;
  std::uint64_t checkpoint_ = 0;
  std::uint32_t resumption_ = BH_FRESH;
  std::unique_ptr<Run> run_;
};

}  // namespace testing
}  // namespace sdk2
}  // namespace bulkhead
