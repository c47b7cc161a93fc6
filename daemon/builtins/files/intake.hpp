// The step of a file-lines scan that starts tracking the files which have not been read yet.
//
// A file that matches the path is new, unless it is a copy of a file that is or was tracked. A file
// that does not match is also read if it is an intermediate file of a log that was rotated several
// times.
#pragma once

#include "scan_state.hpp"

namespace bulkhead::builtins {

class Intake {
 public:
  explicit Intake(ScanState& state) : state_(state) {}

  void run();

 private:
  enum class Kinship : std::uint8_t { none, copy, unclear, too_early_to_tell };

  void take(FoundFile& found, const std::string& name);
  void take_text(FoundFile& found, const std::string& name, FileText& text);
  Kinship find_original(const FoundFile& found, FileText& text);
  [[nodiscard]] Kinship compare_with(const TrackedFile& original, FileText& text) const;
  TrackedFile& track(FoundFile& found, const std::string& name);

  void take_files_between();
  [[nodiscard]] bool is_between(const FoundFile& found, const std::string& location,
                                const ScanState::Rotation& rotation) const;
  [[nodiscard]] bool is_copied_unrotated(const std::string& name) const;
  [[nodiscard]] bool are_in_place(const std::string& name) const;
  void report_skipped_targets();
  void list_folder_of(const std::string& location);

  ScanState& state_;
  /// Filled when a file with a rotated name first needs it.
  std::optional<std::unordered_multimap<std::string, const TrackedFile*>> by_location_;
  std::set<FileKey> added_;  ///< by this scan
  std::set<std::string> listed_;
};

}  // namespace bulkhead::builtins
