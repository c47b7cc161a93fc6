// How the node answers a request that takes time.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <system_error>

namespace bulkhead::node {

/// A request that is wrong or comes at the wrong time. Any other exception is the node's failure.
class Refusal : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t { invalid, not_found, conflict };

  Refusal(Kind kind, const std::string& text) : std::runtime_error(text), kind_(kind) {}
  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// Exactly one of the two is called, once, on the event loop.
struct Reply {
  std::function<void(const nlohmann::json&)> answer;
  std::function<void(std::exception_ptr)> fail;

  void refuse(Refusal::Kind kind, const std::string& text) const {
    fail(std::make_exception_ptr(Refusal(kind, text)));
  }
};

/// Runs `check`, which reads a request, and turns what it finds wrong into a refusal.
template <class Check>
auto refusing_faults(const Check& check) {
  try {
    return check();
  } catch (const std::system_error&) {
    throw;
  } catch (const std::exception& error) {
    throw Refusal(Refusal::Kind::invalid, error.what());
  }
}

}  // namespace bulkhead::node
