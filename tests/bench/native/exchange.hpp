// The least that two threads can do to give each word to the one that counts it.
#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <stdexcept>
#include <string_view>

namespace bench {

/// Thread 0 or 1. It is cheaper than any hash of the whole word, and splits English about evenly.
inline std::size_t owner_of(std::string_view word) {
  return (word.size() + static_cast<unsigned char>(word.front())) % 2;
}

/// Carries words to one other thread, in a ring of blocks. Each word follows its length, a byte.
class WordQueue {
 public:
  /// Calls `wait` for as long as the ring is full.
  template <class Wait>
  void push(std::string_view word, Wait wait) {
    if (word.size() > longest_word) throw std::runtime_error("a word is too long");
    write_[0] = static_cast<char>(word.size());
    std::memcpy(write_ + 1, word.data(), word.size());
    write_ += 1 + word.size();
    if (write_ < write_end_) return;
    publish();
    while (published_ - consumed_ == blocks_.size()) wait();
    write_ = blocks_[published_ % blocks_.size()].data();
    write_end_ = write_ + block_bytes;
  }
  void close() {
    publish();
    is_closed_ = true;
  }

  /// For the other thread. False once it has had every word.
  template <class Visit>
  bool take(Visit visit) {
    const bool was_closed = is_closed_;
    for (; consumed_ != published_; ++consumed_) {
      for (const char* at = blocks_[consumed_ % blocks_.size()].data(); *at != 0; at += 1 + *at)
        visit(std::string_view(at + 1, *at));
    }
    return !was_closed;
  }

 private:
  static constexpr std::size_t longest_word = 126;
  static constexpr std::size_t block_bytes = 16 << 10;

  void publish() {
    *write_ = 0;
    ++published_;
  }

  std::array<std::array<char, block_bytes + longest_word + 2>, 16> blocks_{};
  alignas(64) char* write_ = blocks_[0].data();
  char* write_end_ = write_ + block_bytes;
  alignas(64) std::atomic<std::size_t> published_{0};
  std::atomic<std::size_t> consumed_{0};
  std::atomic<bool> is_closed_{false};
};

}  // namespace bench
