#include "daemon/engine/acking/held_tuples.hpp"

namespace bulkhead::engine {

class HeldTuples::Held final : public bh_held {
 public:
  Held(HeldTuples& owner, const bh_tuple& tuple, Links links, SourceTimes* source)
      : owner_(owner),
        source_(source),
        tuple_(tuple),
        values_({tuple.values, tuple.stream->field_count}) {
    tuple_.values = values_.data();
    links_.reserve(links.size());
    for (Link& link : links) {
      links_.push_back({link.root, owner.outbox_.new_id()});
      link.sum ^= links_.back().sum;
    }
    const std::lock_guard lock(owner.mutex_);
    entry_ = owner.held_.insert(owner.held_.end(), this);
    ++owner.size_;
  }

  ~Held() override { fail("a held tuple was dropped without an ack"); }

  [[nodiscard]] const bh_tuple& tuple() const override { return tuple_; }

  [[nodiscard]] SourceTimes* source() const { return source_; }

  void ack() override {
    if (std::exchange(settled_, true)) return;
    const std::lock_guard lock(owner_.mutex_);
    owner_.acked_.add();
    if (!has_emitted_ || owner_.has_effects_) mark_effect(links_);
    owner_.router_.report(links_);
    leave();
  }

  void fail(std::string_view reason) override {
    if (std::exchange(settled_, true)) return;
    const std::lock_guard lock(owner_.mutex_);
    if (owner_.has_effects_) mark_effect(links_);
    owner_.failures_.fail(links_, reason, owner_.successes());
    leave();
  }

  void reset_timeout() override {
    if (settled_) return;
    const std::lock_guard lock(owner_.mutex_);
    last_reset_ = owner_.clock_.now();
    owner_.router_.reset_timeouts(links_);
  }

  /// Its links, for an emit that is anchored to it.
  Links anchor(const HeldTuples& emitter) {
    if (&emitter.router_ != &owner_.router_)
      throw std::runtime_error("an anchor is another topology's");
    if (settled_) throw std::runtime_error("an anchor is already acked or failed; emit first");
    has_emitted_ = true;
    return links_;
  }

  /// Adds the report of an anchored emit to one of its links.
  void absorb(Link& own, const Link& report) const {
    const std::lock_guard lock(owner_.mutex_);
    own.sum ^= report.sum;
    if (report.root.has_effect != 0) own.root.has_effect = 1;
  }

  // These three need the owner's lock.
  [[nodiscard]] std::span<const Link> links() const { return links_; }
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  [[nodiscard]] Instant last_reset() const { return last_reset_; }

 private:
  void leave() {
    owner_.held_.erase(entry_);
    --owner_.size_;
  }

  HeldTuples& owner_;
  std::uint64_t serial_ = owner_.total_;
  std::list<const Held*>::iterator entry_;
  SourceTimes* source_;
  bh_tuple tuple_;
  OwnedValues values_;
  std::vector<Link> links_;
  Instant last_reset_;
  bool has_emitted_ = false;
  bool settled_ = false;
};

std::unique_ptr<bh_held> HeldTuples::hold(const bh_tuple& tuple, Links links, SourceTimes* source) {
  ++total_;
  return std::make_unique<Held>(*this, tuple, links, source);
}

Stamp HeldTuples::stamp_of(std::span<bh_held* const> anchors) {
  Stamp stamp{.source = static_cast<const Held*>(anchors.front())->source()};
  for (const bh_held* anchor : anchors) {
    stamp.time = std::max(stamp.time, anchor->tuple().time);
    if (static_cast<const Held*>(anchor)->source() != stamp.source) stamp.source = nullptr;
  }
  return stamp;
}

bool HeldTuples::holds_any_of_first(std::uint64_t total) const {
  if (size_ == 0) return false;
  const std::lock_guard lock(mutex_);
  return !held_.empty() && held_.front()->serial() <= total;
}

void HeldTuples::send_anchored(std::span<bh_held* const> anchors, Emitter& emitter,
                               const OutputTuple& tuple) const {
  struct Debtor {
    const Held* held;
    Link* link;
  };
  std::vector<Debtor> debtors;
  for (bh_held* anchor : anchors) {
    auto* held = static_cast<Held*>(anchor);
    for (Link& link : held->anchor(*this)) debtors.push_back({held, &link});
  }
  // Anchors often share a root, and one link to it is enough.
  const auto root_of = [](const Debtor& debtor) { return debtor.link->root.identity(); };
  std::ranges::sort(debtors, {}, root_of);
  debtors.erase(std::ranges::unique(debtors, {}, root_of).begin(), debtors.end());

  std::vector<Link> joint;
  joint.reserve(debtors.size());
  for (const Debtor& debtor : debtors) joint.push_back({debtor.link->root, 0});
  emitter.send(tuple, joint);
  for (std::size_t i = 0; i < joint.size(); ++i)
    debtors[i].held->absorb(*debtors[i].link, joint[i]);
}

template <class Filter>
HeldTuples::Summary HeldTuples::summarize(Filter filter) const {
  Summary summary;
  const std::lock_guard lock(mutex_);
  for (const Held* held : held_) {
    if (!filter(*held)) continue;
    ++summary.count;
    summary.last_reset = std::max(summary.last_reset, held->last_reset());
  }
  return summary;
}

HeldTuples::Summary HeldTuples::summary() const {
  return summarize([](const Held&) { return true; });
}

HeldTuples::Summary HeldTuples::unreplayable_among_first(std::uint64_t total) const {
  return summarize([total](const Held& held) {
    return held.serial() <= total &&
           !std::ranges::all_of(held.links(), &Root::is_replayable, &Link::root);
  });
}

std::set<std::uint64_t> HeldTuples::roots() const {
  std::set<std::uint64_t> roots;
  const std::lock_guard lock(mutex_);
  for (const Held* held : held_) {
    for (const Link& link : held->links()) roots.insert(link.root.identity());
  }
  return roots;
}

}  // namespace bulkhead::engine
