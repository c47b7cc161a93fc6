#include "daemon/engine/bolt_task.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "daemon/engine/spout_task.hpp"

namespace bulkhead::engine {

class BoltTask::Held final : public bh_held {
 public:
  explicit Held(BoltTask& task)
      : task_(task),
        values_({task.input_->values, task.input_->stream->field_count}),
        tuple_(*task.input_),
        links_(task.links_.begin(), task.links_.end()) {
    tuple_.values = values_.data();
    for (std::size_t i = 0; i < links_.size(); ++i) {
      links_[i].sum = task.lane_.new_id();
      task.links_[i].sum ^= links_[i].sum;
    }
    ++task_.held_;
  }

  ~Held() override { fail("a held tuple was dropped without an ack"); }

  [[nodiscard]] const bh_tuple& tuple() const override { return tuple_; }

  void ack() override {
    if (std::exchange(settled_, true)) return;
    for (const Link& link : links_) {
      if (link.root == unreplayable) continue;
      task_.control_.spouts[link.root.spout]->receive_reports({&link, 1});
    }
    --task_.held_;
  }

  void fail(std::string_view reason) override {
    if (std::exchange(settled_, true)) return;
    task_.fail_roots(links_, reason);
    --task_.held_;
  }

  Links links_for(const BoltTask& emitter) {
    if (&emitter.control_ != &task_.control_)
      throw std::runtime_error("an anchor is another topology's");
    if (settled_) throw std::runtime_error("an anchor is already acked or failed; emit first");
    return links_;
  }

 private:
  BoltTask& task_;
  OwnedValues values_;
  bh_tuple tuple_;
  std::vector<Link> links_;
  bool settled_ = false;
};

void BoltTask::open() {
  essential("prepare", [this] {
    bolt_ = control_.surroundings.make_bolt(id_, *this);
    bolt_->open();
  });
}

void BoltTask::begin() {
  running_ = true;
  if (definition_.tick.count() > 0) next_tick_ = lane_.now() + definition_.tick;
}

void BoltTask::take_turn() {
  if (!running_) return;
  if (serve_inputs()) lane_.turn_again();
  run_posted();
  if (lane_.now() >= next_tick_) {
    essential("tick", [this] { bolt_->tick(); });
    // Missed ticks are not made up for.
    next_tick_ += definition_.tick * ((lane_.now() - next_tick_) / definition_.tick + 1);
  }
  lane_.turn_by(next_tick_);
}

bool BoltTask::serve_inputs() {
  bool served = false;
  for (const Input& input : inputs_) {
    Channel& channel = *input.channel;
    for (Pace pace; channel.front() != nullptr && !control_.halted && pace.more(); channel.pop()) {
      Record& record = *channel.front();
      execute(input.source, record.values(), record.links());
      for (const Link& link : record.links()) lane_.report(link);
      served = true;
    }
  }
  return served;
}

void BoltTask::catch_up_and_flush() {
  std::vector<std::uint64_t> goals;
  goals.reserve(inputs_.size());
  for (const Input& input : inputs_) goals.push_back(input.channel->published());
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    while (inputs_[i].channel->consumed() < goals[i] && serve_inputs()) lane_.publish();
  }
  if (!running_ || control_.halted) return;
  run_posted();
  if (std::exchange(flushed_at_, executed_.get()) != executed_.get()) {
    essential("flush", [this] { bolt_->flush(); });
  }
}

void BoltTask::finish() {
  essential("finish", [this] { bolt_->finish(); });
  running_ = false;
}

void BoltTask::emit_with(const bh_emit& request) {
  if ((request.flags & BH_EMIT_TRACKED) != 0)
    throw std::runtime_error("only a spout can emit_tracked");
  const Values values(request.values, request.value_count);
  const std::size_t size = check(request.stream, values);
  if ((request.flags & BH_EMIT_ANCHORED) == 0) {
    send(request.stream, values, size, links_);
    return;
  }
  // Anchors often share a root, and one link to it is enough.
  std::vector<Link*> owners;
  for (bh_held* anchor : std::span(request.anchors, request.anchor_count)) {
    for (Link& link : static_cast<Held*>(anchor)->links_for(*this)) owners.push_back(&link);
  }
  const auto root_of = [](const Link* link) { return std::bit_cast<std::uint64_t>(link->root); };
  std::ranges::sort(owners, {}, root_of);
  owners.erase(std::ranges::unique(owners, {}, root_of).begin(), owners.end());

  std::vector<Link> links;
  links.reserve(owners.size());
  for (const Link* owner : owners) links.push_back({owner->root, 0});
  send(request.stream, values, size, links);
  for (std::size_t i = 0; i < links.size(); ++i) owners[i]->sum ^= links[i].sum;
}

std::unique_ptr<bh_held> BoltTask::hold() {
  if (input_ == nullptr) throw std::runtime_error("only the input of execute can be held");
  return std::make_unique<Held>(*this);
}

void BoltTask::fail_input(std::string_view reason) {
  fail_roots(links_, reason);
  // An id that nobody will finish, so that the root cannot complete before the failure arrives.
  for (Link& link : links_) link.sum ^= lane_.new_id();
}

void BoltTask::fail_roots(std::span<const Link> links, std::string_view reason) {
  ++failed_;
  complain(host::Level::error, fmt::format("a tuple failed: {}", reason));
  for (const Link& link : links) {
    if (link.root == unreplayable) {
      control_.fail(fmt::format("bolt \"{}\" failed a tuple that no spout can replay: {}",
                                definition_.id.text, reason));
    } else {
      control_.spouts[link.root.spout]->receive_failure(link.root, definition_.id.text, reason);
    }
  }
}

}  // namespace bulkhead::engine
