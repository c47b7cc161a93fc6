#include "config/diagnostics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <tuple>
#include <utility>

#include "config/secrets.hpp"

namespace bulkhead::config {
namespace {

constexpr std::size_t most_faults_shown = 50;
constexpr std::size_t most_candidates_listed = 20;
constexpr std::size_t longest_compared = 128;

/// Edit distance, blind to case.
std::size_t distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const bool same = std::tolower(from) == std::tolower(static_cast<unsigned char>(b[j - 1]));
      const std::size_t best = std::min({diagonal + (same ? 0 : 1), row[j] + 1, row[j - 1] + 1});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

std::vector<Fault> in_file_order(std::vector<Fault> faults) {
  std::ranges::stable_sort(faults, {}, [](const Fault& fault) {
    const Location& at = fault.where;
    return std::tuple(at.file ? *at.file : std::string(), at.line, at.column);
  });
  return faults;
}

std::string report(const std::vector<Fault>& faults) {
  std::vector<std::string> lines;
  for (const Fault& fault : faults) {
    lines.push_back(fmt::format("{}: error: {}", to_string(fault.where), fault.what));
    if (!fault.advice.empty()) lines.push_back("  " + fault.advice);
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace

Faults::Faults(std::vector<Fault> faults, std::string_view ending)
    : std::runtime_error(report(faults).append(ending)),
      all_(std::make_shared<std::vector<Fault>>(std::move(faults))) {}

void Diagnostics::error(const Location& where, std::string what, std::string advice) {
  ++count_;
  if (excused_.contains(to_string(where))) return;
  what = conceal(std::move(what), masks_);
  // What an alias or several components repeat is one fault.
  for (const Fault& known : entries_) {
    if (known.what == what && to_string(known.where) == to_string(where)) return;
  }
  entries_.push_back({where, std::move(what), conceal(std::move(advice), masks_)});
  if (entries_.size() == most_faults_shown) {
    throw Faults(in_file_order(entries_), "\nstopped: too many errors");
  }
}

void Diagnostics::fatal(const Location& where, std::string what, std::string advice) {
  entries_.push_back({where, conceal(std::move(what), masks_), conceal(std::move(advice), masks_)});
  throw Faults(in_file_order(entries_));
}

void Diagnostics::raise() const {
  if (!entries_.empty()) throw Faults(in_file_order(entries_));
}

std::filesystem::path folder_of(const Location& where) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(*where.file).parent_path());
}

std::string to_string(const Location& where) {
  if (!where.file) return "definition";
  if (where.line == 0) return *where.file;
  return fmt::format("{}:{}:{}", *where.file, where.line, where.column);
}

const std::string* find_nearest(std::string_view typed, const std::vector<std::string>& candidates,
                                std::size_t most_edits) {
  typed = typed.substr(0, longest_compared);
  const std::string* nearest = nullptr;
  std::size_t least = most_edits + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t edits =
        distance(typed, std::string_view(candidate).substr(0, longest_compared));
    if (edits < least && edits < typed.size()) {
      least = edits;
      nearest = &candidate;
    }
  }
  return nearest;
}

std::string suggest(std::string_view typed, const std::vector<std::string>& candidates) {
  const std::size_t most_edits =
      std::max<std::size_t>(2, std::min(typed.size(), longest_compared) / 3);
  if (const std::string* nearest = find_nearest(typed, candidates, most_edits))
    return fmt::format("did you mean \"{}\"?", *nearest);
  if (candidates.empty() || candidates.size() > most_candidates_listed) return {};
  return fmt::format("expected one of: {}", fmt::join(candidates, ", "));
}

}  // namespace bulkhead::config
