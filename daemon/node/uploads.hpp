// The prepare phase of a submit: which files of a manifest the node lacks.
#pragma once

#include "daemon/node/node.hpp"

namespace bulkhead::node {

class Uploads {
 public:
  explicit Uploads(Node& node) : node_(node) {}

  /// Checks the manifest against this node, and answers with an id and the digests that are
  /// missing. gc leaves the manifest's files alone until the upload is taken, or has been idle for
  /// a while.
  void open(nlohmann::json manifest, const Reply& reply);
  /// Throws if there is no such upload.
  [[nodiscard]] repository::Lease find(const std::string& id);
  /// An empty folder for the savepoint of an upload that `find` has found.
  ScratchState begin_savepoint(const std::string& id) {
    return open_.at(id).savepoint = node_.folders().make_scratch();
  }
  /// Null if there is no such upload, or it has none.
  [[nodiscard]] ScratchState savepoint_of(const std::string& id) const {
    return open_.contains(id) ? open_.at(id).savepoint : nullptr;
  }
  /// Null if there is no such upload.
  repository::Lease take(const std::string& id);

 private:
  struct Open {
    repository::Lease lease;
    ScratchState savepoint;
    supervisor::EventLoop::Watch expiry;
    bool used_of_late = false;
  };

  void expire_later(const std::string& id);

  Node& node_;
  std::map<std::string, Open> open_;
};

}  // namespace bulkhead::node
