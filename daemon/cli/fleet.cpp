#include "daemon/cli/fleet.hpp"

#include <fmt/format.h>

#include <future>

#include "daemon/cli/output.hpp"
#include "daemon/logs/entry.hpp"

namespace bulkhead::cli {

std::vector<Fleet::Answer> Fleet::gather(
    const std::function<nlohmann::json(const api::Client&)>& ask) {
  if (!is_several()) {
    nlohmann::json body = ask(nodes_[0]);
    return {Answer{nodes_[0].address().text(), std::move(body)}};
  }
  std::vector<std::future<std::optional<nlohmann::json>>> asked;
  asked.reserve(nodes_.size());
  for (const api::Client& node : nodes_) {
    asked.push_back(std::async(std::launch::async, [&]() -> std::optional<nlohmann::json> {
      try {
        return ask(node);
      } catch (const std::runtime_error& error) {
        fmt::print(stderr, "bulkhead: {}: {}\n", node.address().text(),
                   logs::printable(error.what()));
        return std::nullopt;
      }
    }));
  }
  std::vector<Answer> answers;
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    if (auto body = asked[i].get()) {
      answers.push_back({nodes_[i].address().text(), std::move(*body)});
    } else {
      failed_.push_back(nodes_[i].address().text());
    }
  }
  return answers;
}

void Fleet::report(
    const std::vector<Answer>& answers,
    const std::function<void(const std::string&, const nlohmann::json&)>& print) const {
  if (!as_json_) {
    for (const auto& [host, body] : answers) print(is_several() ? host + ": " : "", body);
  } else if (!is_several()) {
    print_json(answers.at(0).body);
  } else {
    nlohmann::json all = nlohmann::json::array();
    for (const auto& [host, body] : answers) {
      for (const nlohmann::json& item : body.is_array() ? body : nlohmann::json::array({body}))
        all.emplace_back(item)["host"] = host;
    }
    print_json(all);
  }
}

void Fleet::require_all() const {
  if (failed_.empty()) return;
  throw std::runtime_error(fmt::format("{} of {} nodes did not answer, or refused: {}",
                                       failed_.size(), nodes_.size(), fmt::join(failed_, ", ")));
}

}  // namespace bulkhead::cli
