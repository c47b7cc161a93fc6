// What a supervisor and its workers say to each other: one JSON object a line. Both are of one
// release, so nothing here is a stable format.
//
//   "op" to a worker                        "event" from a worker, with its "topology"
//   start      an Assignment                log        level, component, task, text
//   finish     topology                     waiting    another topology is being loaded
//   stop       topology, drain_ms           loading    the wait is over
//   symbolize  frames                       crowded    it does not fit beside the others
//   trigger    topology, pipeline           loaded     static constructors have run
//   activate   topology, active             up         every open and prepare has returned
//   tap        topology, component, count   counts     components, pipelines, checkpoint, ...
//   log-level  topology, least              activity   active
//   dead-letters  topology: they have changed  tapped     tuple
//                                           repeats    text: what the next start repeats
//                                           passed     setbacks that are behind a checkpoint
//                                           overran    reason: a task will not stop
//                                           libraries  libraries
//                                           resumed    a stuck call has returned
//                                           ended      end, reason, given_up, setbacks
//                                           released   leftovers: nothing more will be heard of it
//                                           symbols    frames
//
// The side socket keeps message boundaries, and a signal handler can write to it without a lock.
// It carries a Fault from the worker, and to it the pipes of a topology that has its own output.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace bulkhead::protocol {

// A worker's descriptors, after the usual three.
constexpr int control_descriptor = 3;
constexpr int side_descriptor = 4;
constexpr int data_input_descriptor = 5;
constexpr int data_output_descriptor = 6;

constexpr std::size_t longest_fault = 64 << 10;
constexpr std::size_t longest_log_text = 16 << 10;

struct Library {
  std::string name;
  std::string path;
  bool plugin = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Library, name, path, plugin)

struct Namespace {
  std::string name;
  std::vector<Library> libraries;
  std::vector<std::string> bundled;  ///< the paths of these, and of those that may be opened later
  std::vector<std::string> exclude;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Namespace, name, libraries, bundled, exclude)

/// As engine::Setback. A status stores these.
struct Setback {
  std::string spout;
  std::string position;
  std::uint32_t tries = 0;
  bool skip = false;
  std::string reason;
  std::int64_t task = any_task;
  std::uint64_t since = 0;

  static constexpr std::int64_t any_task = -1;

  [[nodiscard]] bool is_about(const Setback& other) const {
    return spout == other.spout && position == other.position &&
           (task == other.task || task == any_task || other.task == any_task);
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Setback, spout, position, tries, skip, reason, task,
                                                since)

/// What a start may do to stored state. It holds until the topology is up.
struct Consent {
  bool fresh = false;
  std::vector<std::string> drop_state;
  bool drop_misfits = false;
  bool refuse_keyed_state = false;  ///< it goes to several nodes, and nobody has said that it may

  [[nodiscard]] bool drops() const { return fresh || !drop_state.empty(); }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Consent, fresh, drop_state, drop_misfits, refuse_keyed_state)

struct Assignment {  // NOLINT(bugprone-exception-escape): json's destructor allocates
  std::string topology;
  nlohmann::json definition;
  std::vector<Namespace> namespaces;
  std::map<std::string, std::string> files;
  std::map<std::string, std::string> scripts;  ///< where each lies, by the label of its component
  std::string bundle_folder;
  std::string data_folder;
  std::string state_folder;         ///< empty if nothing is kept
  bool is_state_temporary = false;  ///< that folder goes when the run ends
  std::map<std::string, std::string> secrets;
  std::string run;
  bool active = true;
  Consent consent;
  std::vector<Setback> setbacks;
  std::string crashed_component;  ///< in the worker before, with what is known of that
  std::string crash;
  std::vector<std::string> limits;
  int log_level = 0;              ///< the least that anyone wants of its components
  bool trial = false;             ///< load it, and no more
  bool once = false;              ///< run each pipeline once, and no streams
  bool standard_streams = false;  ///< it may use the data descriptors
  bool own_output = false;        ///< two pipes for its stdout and stderr wait on the side socket
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Assignment, topology, definition, namespaces, files, scripts,
                                   bundle_folder, data_folder, state_folder, is_state_temporary,
                                   secrets, run, active, consent, setbacks, crashed_component,
                                   crash, limits, log_level, trial, once, standard_streams,
                                   own_output)

/// The worker fills in the first two members, and symbolizing the rest.
struct Frame {
  std::string file;
  std::uint64_t offset = 0;
  std::string function;
  std::string source;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Frame, file, offset, function, source)

struct Position {
  std::string spout;
  std::string position;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, spout, position)

/// A crash, a call of exit, or a stuck call. A later one replaces an earlier one of a crash.
struct Fault {
  std::string kind;  ///< "signal", "overflow", "exit" or "stuck"
  int number = 0;    ///< the signal, or the exit status
  std::string topology;
  std::string linker_namespace;
  std::string component;
  std::uint32_t task = 0;
  std::string call;  ///< empty in server code
  std::vector<Frame> frames;
  std::vector<Position> positions;  ///< of the records that the thread was executing
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Fault, kind, number, topology, linker_namespace,
                                                component, task, call, frames, positions)

}  // namespace bulkhead::protocol
