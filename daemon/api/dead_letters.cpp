#include "daemon/api/dead_letters.hpp"

#include <fmt/core.h>

#include "daemon/node/changes.hpp"
#include "daemon/node/dead_letters.hpp"
#include "daemon/storage/dead_letter_file.hpp"

namespace bulkhead::api {
namespace {

/// Changes the file in the background, and tells the worker and the log. `then` gets how many dead
/// letters the change has touched.
void change_dead_letters(node::Node& node, const Request& request, const Respond& respond,
                         std::uint64_t (storage::DeadLetterFile::*change)(),
                         const std::string& done, const std::function<void(std::uint64_t)>& then) {
  const std::string& name = request.parameter;
  const auto work = [change](const std::filesystem::path& folder) {
    return nlohmann::json((storage::DeadLetterFile(folder).*change)());
  };
  work_on_state(node, name, respond, work,
                [=, &node, origin = request.author()](const nlohmann::json& count) {
                  const node::Topology& topology = node.find(name);
                  topology.log->announce({"info", fmt::format("dead letters {} by {}: {}", done,
                                                              origin, count.dump())});
                  if (topology.job) topology.job->apply_dead_letters();
                  then(count.get<std::uint64_t>());
                });
}

}  // namespace

void send_dead_letters(node::Node& node, Request& request, const Respond& respond) {
  const std::string& name = request.parameter;
  const node::Topology& topology = node.find(name);
  const auto after =
      config::parse_number<std::int64_t>(request.query.try_emplace("after", "0").first->second);
  if (!after) throw node::Refusal(node::Refusal::Kind::invalid, "after must be a whole number");
  std::optional<config::Masks> of_job;
  if (topology.job) of_job = topology.job->redactor().masks();
  respond_later(node, respond, [&node, name, after, of_job] {
    const config::Masks masks = of_job ? *of_job : node.masks_of(name);
    const std::filesystem::path folder = node.state_folder(name);
    nlohmann::json letters;
    node.run_as_owner(name, folder,
                      [&] { letters = node::list_dead_letters(folder, *after, masks); });
    return letters;
  });
}

void replay_dead_letters(node::Node& node, Request& request, const Respond& respond) {
  if (node.has(request.parameter) && node.find(request.parameter).status.changelog) {
    throw node::Refusal(node::Refusal::Kind::conflict,
                        "with a changelog, dead letters cannot be replayed exactly once; write "
                        "their records to the topic again, and clear them");
  }
  const auto start = [&node, respond, name = request.parameter,
                      origin = request.author()](std::uint64_t count) {
    const auto answer = [=](const nlohmann::json& status) {
      respond(json_response({{"name", name}, {"replaying", count}, {"state", status.at("state")}}));
    };
    if (count == 0 || node.find(name).status.state != supervisor::State::finished) {
      answer(node.describe(name));
      return;
    }
    const auto restart = [&node, name, origin] {
      node::Change change = node::read_restart(node, name, nlohmann::json::object());
      change.origin = origin;
      change.continues_run = true;
      return change;
    };
    const auto fail = [respond](const std::exception_ptr& error) {
      respond(error_response(error));
    };
    node::Submission::begin(node, name, restart, {}, {answer, fail});
  };
  change_dead_letters(node, request, respond, &storage::DeadLetterFile::request_replay, "replayed",
                      start);
}

void clear_dead_letters(node::Node& node, Request& request, const Respond& respond) {
  change_dead_letters(node, request, respond, &storage::DeadLetterFile::clear, "cleared",
                      [respond, name = request.parameter](std::uint64_t count) {
                        respond(json_response({{"name", name}, {"cleared", count}}));
                      });
}

}  // namespace bulkhead::api
