// One submit: check, lay out, trial-load, stop the version before, start, record. Until the last
// step nothing is recorded, so a failure or a crash at any point leaves what was there.
#pragma once

#include "daemon/node/node.hpp"

namespace bulkhead::node {

class Submission : public std::enable_shared_from_this<Submission> {
 public:
  /// `request` has definition, manifest and replace. `upload` keeps its files until it is done.
  static void begin(Node& node, nlohmann::json request, repository::Lease upload, Reply reply);

  Submission(Node& node, repository::Lease upload, Reply reply)
      : node_(node), upload_(std::move(upload)), reply_(std::move(reply)) {}
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission();

 private:
  /// What a failed replacement goes back to.
  struct Previous {
    std::string version;
    std::string worker;
    supervisor::Status status;
    std::optional<supervisor::Deployment> deployment;
  };

  using Step = void (Submission::*)();

  void read(const nlohmann::json& request);
  void admit();
  void try_loading();
  void stop_previous();
  void start();
  void judge_start();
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
  bool replace_ = false;
  storage::Version version_;
  std::shared_ptr<void> claim_;
  supervisor::Deployment deployment_;
  supervisor::Status trial_status_;
  std::unique_ptr<supervisor::Job> trial_;
  std::optional<Previous> previous_;
  bool had_log_ = false;
  bool had_data_ = false;
  std::exception_ptr start_failure_;
};

}  // namespace bulkhead::node
