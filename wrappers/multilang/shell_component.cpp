#include "wrappers/multilang/shell_component.hpp"

#include <fmt/core.h>

#include <thread>

#include "wrappers/host/json_values.hpp"

namespace bulkhead::multilang {

using namespace std::chrono_literals;
using host::Level;
using nlohmann::json;

void ShellComponent::start() {
  stop();
  pid_folder_ = std::make_unique<posix::ScratchFolder>(setup_.pid_prefix);
  session_ = std::make_unique<Session>(setup_);
  json handshake = setup_.handshake;
  handshake["pidDir"] = pid_folder_->path();
  session_->send(handshake);
  greeted_ = has_worked_ = false;
  try {
    pump_until([this] { return greeted_; });
  } catch (const Lost& lost) {
    throw std::runtime_error(
        fmt::format("before it answered the handshake, the child {}", lost.what()));
  }
}

void ShellComponent::stop() {
  session_.reset();
  pid_folder_.reset();
}

void ShellComponent::restart(const Lost& lost) {
  log(Level::error, fmt::format("the child {}; it is started again", lost.what()));
  for (std::uint32_t failures = 1;; ++failures) {
    stop();
    delay_ = std::exchange(has_worked_, false) ? 0ms : std::clamp(2 * delay_, 10ms, 2000ms);
    for (auto waited = 0ms; waited < delay_ && !services_.stop_requested(); waited += 10ms) {
      std::this_thread::sleep_for(10ms);
    }
    try {
      start();
      return;
    } catch (const std::runtime_error& error) {
      if (failures >= setup_.restart_limit || services_.stop_requested()) throw;
      log(Level::error, error.what());
    }
  }
}

void ShellComponent::pump_until(const std::function<bool()>& done) {
  for (bool wait = false;; wait = true) {
    session_->exchange(wait);
    while (const auto message = session_->receive()) dispatch(*message);
    if (done()) return;
    if (services_.stop_requested()) throw std::runtime_error("the topology is stopping");
    session_->expect_answer();
  }
}

void ShellComponent::dispatch(const json& message) {
  try {
    if (!greeted_ && message.contains("pid")) {
      greeted_ = true;
      return;
    }
    const std::string command = message.at("command");
    if (command == "log" || command == "error") {
      constexpr std::array levels{Level::debug, Level::debug, Level::info, Level::warn,
                                  Level::error};
      const json level = message.value("level", json());
      const int number = command == "error" ? 4 : level.is_number() ? level.get<int>() : 2;
      const json& text = message.at("msg");
      log(levels.at(std::clamp(number, 0, 4)),
          text.is_string() ? text.get<std::string>() : text.dump());
    } else if (command == "metrics") {
      const json& amount = message.at("params");
      const std::string name = message.at("name");
      if (amount.is_number() && host::Metrics::is_name(name)) {
        services_.metrics().open(BH_COUNTER, name).value += amount.get<double>();
      }
    } else {
      obey(command, message);
    }
  } catch (const json::exception& error) {
    throw Lost(fmt::format("sent a malformed message, {}: {}", message.dump().substr(0, 200),
                           error.what()));
  }
}

void ShellComponent::emit(const json& message, bh_emit request) {
  const bool is_direct = message.contains("task") && !message["task"].is_null();
  const bool wants_ids = !is_direct && message.value("need_task_ids", json()) != false;
  json ids = json::array();
  // It waits for its answer even if the emit is refused.
  const std::shared_ptr<void> answer(nullptr, [&](void*) {
    if (wants_ids) session_->send(ids);
  });
  host::JsonValues memory;
  std::vector<bh_value> values;
  for (const json& value : message.at("tuple").get_ref<const json::array_t&>())
    values.push_back(memory.convert(value));
  const json stream = message.value("stream", json());
  request.size = sizeof request;
  request.stream = stream.is_null() ? 0 : services_.find_stream(stream.get<std::string>()).index;
  request.values = values.data();
  request.value_count = values.size();
  if (is_direct) {
    request.flags |= BH_EMIT_DIRECT;
    request.task_id = message["task"];
  }
  ids = services_.emit_and_trace(request);
}

void ShellComponent::log(Level level, std::string_view text) const {
  setup_.environment->log(setup_.task_index, level, text);
}

}  // namespace bulkhead::multilang
