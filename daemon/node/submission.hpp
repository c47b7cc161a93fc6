// Starts a version of a topology, for a submit, restart, rollback or rebalance: check, lay out,
// trial-load, stop the version before, start, record. Until the last step nothing is recorded, so a
// failure or a crash at any point leaves what was there.
#pragma once

#include "daemon/node/node.hpp"

namespace bulkhead::node {

struct Change {
  enum class Kind : std::uint8_t { create, replace, restart };

  Kind kind = Kind::replace;
  storage::Version version;
  protocol::Consent consent;
  std::chrono::milliseconds settle{};     ///< for how long a failure after the start undoes it
  std::optional<bool> active;             ///< otherwise as it was
  std::optional<protocol::Setback> skip;  ///< takes the place of what is known of that record
  bool continues_run = false;             ///< so spouts that have finished stay so
  std::string origin;                     ///< who asked, for the log
};

class Submission : public std::enable_shared_from_this<Submission> {
 public:
  /// `read` runs in the background, and may refuse. `name` is empty if only that can tell it.
  /// `upload` keeps its files until it is done.
  static void begin(Node& node, const std::string& name, std::function<Change()> read,
                    repository::Lease upload, Reply reply);

  Submission(Node& node, repository::Lease upload, Reply reply)
      : node_(node), upload_(std::move(upload)), reply_(std::move(reply)) {}
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission();

 private:
  /// What a failed replacement goes back to.
  struct Previous {
    storage::Version version;
    std::string worker;
    supervisor::Status status;
    std::optional<supervisor::Deployment> deployment;
  };

  using Step = void (Submission::*)();

  [[nodiscard]] const std::string& name() const { return change_.version.topology; }
  void admit();
  void try_loading();
  void stop_previous();
  void start();
  [[nodiscard]] supervisor::Status first_status(const supervisor::Status& before) const;
  void judge_start();
  void record();
  void settled();
  void undo_start();

  /// A callback that takes the step, and answers the client if that throws.
  supervisor::EventLoop::Callback then(Step step);
  void in_background(supervisor::EventLoop::Callback work, Step next);
  void succeed(bool changed);
  void fail(const std::exception_ptr& error);

  Node& node_;
  repository::Lease upload_;
  Reply reply_;
  bool answered_ = false;
  Change change_;
  std::shared_ptr<void> claim_;
  supervisor::Deployment deployment_;
  supervisor::Status trial_status_;
  std::unique_ptr<supervisor::Job> trial_;
  std::optional<Previous> previous_;
  bool had_log_ = false;
  bool had_data_ = false;
  bool recorded_ = false;
  supervisor::EventLoop::Watch settling_;
  std::exception_ptr start_failure_;
};

}  // namespace bulkhead::node
