#include "daemon/changelog/topic_spouts.hpp"

#include "daemon/changelog/chunk.hpp"
#include "daemon/engine/watermarks/spout_time.hpp"

namespace bulkhead::changelog {
namespace {

using operators::integer_value;
using Fetched = PartitionReader::Fetched;

/// A spout reads so many records of one partition before it turns to the next.
constexpr std::uint64_t records_in_a_row = 256;

class TopicSpout : public host::Spout {
 public:
  explicit TopicSpout(const SpoutSetup& setup)
      : stream_(*setup.services.stream),
        spout_(*setup.services.spout),
        commit_(setup.commit),
        cluster_(setup.cluster) {
    for (const auto& [partition, offset] : setup.positions) inputs_.push_back({partition, offset});
  }

  void open() override {
    spout_.declare_rewinding();
    for (Input& input : inputs_) {
      input.source = &spout_.open_source(input.partition.name());
      input.reader = cluster_.read(input.partition, input.next, [this] { spout_.wake(); });
    }
  }

  void close() final { inputs_.clear(); }

  host::Poll next_tuple() override {
    if (commit_.is_full()) return host::Poll::idle;
    for (std::size_t left = inputs_.size(); left > 0; --left) {
      Input& input = inputs_[turn_ / records_in_a_row % inputs_.size()];
      const Fetched* fetched = input.reader->next({});
      set_caught_up(input, input.reader->is_caught_up());
      if (fetched == nullptr) {
        turn_ += records_in_a_row - turn_ % records_in_a_row;
        continue;
      }
      ++turn_;
      if (!fetched->is_end) {
        input.next = fetched->offset + 1;
        input.last_read = Fingerprint::of(*fetched);
        take(input, *fetched);
      } else if (fetched->offset > input.next) {
        // Commit markers and aborted records have offsets too.
        input.next = fetched->offset;
        commit_.want_checkpoint();
      }
      return host::Poll::more;
    }
    return host::Poll::idle;
  }

  void snapshot(std::uint64_t /*checkpoint*/) override {
    commit_.add([this](Changes& changes) {
      for (const Input& input : inputs_) {
        changes.positions[input.partition] = input.next;
        if (input.last_read) changes.last_read[input.partition] = *input.last_read;
      }
    });
    // It may have been waiting for room.
    spout_.wake();
  }

  void committed(std::uint64_t /*checkpoint*/) final {}
  void ack(std::uint64_t /*id*/) final {}
  /// Under exactly-once the engine retries.
  void fail(std::uint64_t /*id*/, const bh_failure& /*failure*/) final {}
  void activate() override {}
  void deactivate() final {}

 protected:
  struct Input {
    TopicPartition partition;
    std::int64_t next = 0;
    const bh_source* source = nullptr;
    std::unique_ptr<PartitionReader> reader;
    bool is_caught_up = false;
    std::optional<Fingerprint> last_read;
  };

  virtual void take(const Input& input, const Fetched& record) = 0;

  bh_emit tracked(const Input& input, std::uint64_t offset, engine::Values values) {
    ++last_id_;
    return {.size = sizeof(bh_emit),
            .flags = BH_EMIT_TRACKED,
            .value_count = static_cast<std::uint32_t>(values.size()),
            .values = values.data(),
            .id = last_id_,
            .source = input.source,
            .offset = offset};
  }

  host::StreamServices& stream_;
  host::SpoutServices& spout_;
  PendingCommit& commit_;
  std::vector<Input> inputs_;

 private:
  void set_caught_up(Input& input, bool is_caught_up) {
    if (std::exchange(input.is_caught_up, is_caught_up) == is_caught_up) return;
    spout_.source_services().set_source_status(
        input.source, is_caught_up ? BH_SOURCE_CAUGHT_UP : BH_SOURCE_READING);
  }

  Cluster& cluster_;
  std::uint64_t turn_ = 0;
  std::uint64_t last_id_ = 0;
};

class SourceSpout final : public TopicSpout {
 public:
  SourceSpout(const SpoutSetup& setup, std::size_t largest_tuple, std::vector<std::string> losses)
      : TopicSpout(setup), largest_tuple_(largest_tuple), losses_(std::move(losses)) {}

  void open() override {
    TopicSpout::open();
    for (const std::string& loss : losses_) stream_.give_up(loss);
  }

  void activate() override {
    host::SourceServices& sources = spout_.source_services();
    sources.set_source_status(nullptr, BH_SOURCE_FINISHED);
    for (const Input& input : inputs_) {
      sources.set_source_status(input.source,
                                input.is_caught_up ? BH_SOURCE_CAUGHT_UP : BH_SOURCE_READING);
    }
  }

 private:
  static bh_value text_value(const Text& text) {
    if (!text) return {};
    return {BH_STRING, static_cast<std::uint32_t>(text->size()), {.data = host::text(*text).data}};
  }

  void take(const Input& input, const Fetched& record) override {
    headers_.clear();
    for (const auto& [name, value] : input.reader->headers())
      headers_.insert(headers_.end(), {text_value(name), text_value(value)});
    const std::array values{
        text_value(record.key),
        text_value(record.value),
        text_value(input.partition.topic),
        integer_value(input.partition.partition),
        integer_value(record.offset),
        record.timestamp < 0 ? bh_value{} : integer_value(record.timestamp),
        bh_value{
            BH_MAP, static_cast<std::uint32_t>(headers_.size() / 2), {.items = headers_.data()}}};
    const bh_emit request = tracked(input, record.offset, values);
    if (engine::flat_size(values) <= largest_tuple_) {
      stream_.emit_with(request);
    } else {
      spout_.dead_letter(request,
                         "it is over the limit tuple-bytes=" + std::to_string(largest_tuple_));
    }
  }

  std::size_t largest_tuple_;
  std::vector<std::string> losses_;
  std::vector<bh_value> headers_;
};

class RepartitionReader final : public TopicSpout {
 public:
  RepartitionReader(const SpoutSetup& setup, const config::PartitionPlan::Repartition& stream,
                    SenderWatermarks& watermarks)
      : TopicSpout(setup),
        repartition_(stream),
        watermarks_(watermarks),
        time_(dynamic_cast<engine::SpoutTime&>(spout_.source_services())) {}

  void open() override {
    TopicSpout::open();
    relay_watermark();
  }

  host::Poll next_tuple() override {
    const host::Poll result = TopicSpout::next_tuple();
    // Whether the stream is idle depends on the other streams into its bolt too.
    if (result == host::Poll::idle) relay_watermark();
    return result;
  }

  void snapshot(std::uint64_t checkpoint) override {
    TopicSpout::snapshot(checkpoint);
    if (!watermarks_.is_timed(repartition_)) return;
    commit_.add([this](Changes& changes) {
      changes.watermarks[repartition_.topic] = watermarks_.of(repartition_);
    });
  }

 private:
  void relay_watermark() {
    time_.relay(watermarks_.is_timed(repartition_) ? watermarks_.combined(repartition_)
                                                   : engine::Watermark{});
  }

  void take(const Input& input, const Fetched& record) override {
    engine::Decoder in(record.value.value_or(""));
    const std::uint64_t kind = in.at_end() || record.key ? 0 : in.number();
    if (kind == chunk::tuples) {
      emit_tuples(input, record.offset, in);
    } else if (kind == chunk::watermark) {
      const std::uint64_t sender = in.number();
      watermarks_.receive(repartition_, sender, SenderWatermark::decode(in));
      relay_watermark();
      commit_.want_checkpoint();
    } else {
      throw std::runtime_error("Bulkhead has not written the record " + input.partition.name() +
                               ':' + std::to_string(record.offset));
    }
  }

  void emit_tuples(const Input& input, std::int64_t offset, engine::Decoder& in) {
    const std::uint64_t field_count = in.number();
    for (std::uint64_t position = offset * chunk::most_tuples; !in.at_end(); ++position) {
      in.forget_values();
      const bh_value time = in.value();
      values_.clear();
      while (values_.size() < field_count) values_.push_back(in.value());
      bh_emit request = tracked(input, position, values_);
      if (time.type == BH_INTEGER) {
        request.flags |= BH_EMIT_AT;
        request.time = time.as.integer;
      }
      stream_.emit_with(request);
    }
  }

  const config::PartitionPlan::Repartition& repartition_;
  SenderWatermarks& watermarks_;
  engine::SpoutTime& time_;
  std::vector<bh_value> values_;
};

}  // namespace

std::unique_ptr<host::Spout> make_source(const SpoutSetup& setup, std::size_t largest_tuple,
                                         std::vector<std::string> losses) {
  return std::make_unique<SourceSpout>(setup, largest_tuple, std::move(losses));
}

std::unique_ptr<host::Spout> make_repartition_reader(
    const SpoutSetup& setup, const config::PartitionPlan::Repartition& stream,
    SenderWatermarks& watermarks) {
  return std::make_unique<RepartitionReader>(setup, stream, watermarks);
}

}  // namespace bulkhead::changelog
