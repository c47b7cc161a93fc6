#include "config/secrets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "config/component.hpp"
#include "config/node_json.hpp"
#include "config/text_file.hpp"

namespace bulkhead::config {
namespace {

/// Anything shorter would turn up in ordinary text by chance.
constexpr std::size_t shortest_concealed = 4;
/// A shorter word or number is a part of many longer ones, and is hidden only where it stands
/// alone.
constexpr std::size_t shortest_distinctive = 8;

/// Hiding such a value would protect nothing, and would make the log unreadable.
bool is_commonplace(const std::string& value) {
  static const std::set<std::string_view> words{
      "active",   "admin",     "alpha",      "auto",    "beta",    "bulkhead",    "canary",
      "data",     "debug",     "default",    "demo",    "develop", "development", "disabled",
      "earliest", "enabled",   "error",      "false",   "file",    "http",        "https",
      "info",     "input",     "json",       "kafka",   "latest",  "line",        "live",
      "local",    "localhost", "main",       "master",  "none",    "null",        "output",
      "preview",  "prod",      "production", "release", "root",    "sandbox",     "stable",
      "stage",    "staging",   "test",       "testing", "text",    "topology",    "trace",
      "true",     "user",      "warn",       "warning", "worker"};
  const std::string word = boost::to_lower_copy(boost::trim_copy(value));
  return word.size() < shortest_concealed || words.contains(word);
}

struct Occurrence {
  std::size_t start;
  std::size_t end;
  std::string_view label;
};

void find_occurrences(std::string_view text, std::string_view value, std::string_view label,
                      std::vector<Occurrence>& found) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  const bool is_short = value.size() < shortest_distinctive;
  const bool is_word = is_short && std::ranges::all_of(value, is_letter);
  const bool is_number = is_short && std::ranges::all_of(value, is_digit);
  const auto continues_at = [&](std::size_t at) {
    return at < text.size() &&
           ((is_word && is_letter(text[at])) || (is_number && is_digit(text[at])));
  };
  for (std::size_t start = text.find(value); start != std::string_view::npos;
       start = text.find(value, start + 1)) {
    const std::size_t end = start + value.size();
    if ((start == 0 || !continues_at(start - 1)) && !continues_at(end))
      found.push_back({start, end, label});
  }
}

nlohmann::json rewrite_texts(const nlohmann::json& value, const Masks& masks,
                             std::string (*rewrite)(std::string, const Masks&)) {
  if (value.is_string()) return rewrite(value, masks);
  if (!value.is_structured()) return value;
  nlohmann::json rewritten(value.type());
  for (const auto& member : value.items()) {
    nlohmann::json item = rewrite_texts(member.value(), masks, rewrite);
    if (value.is_array()) {
      rewritten.push_back(std::move(item));
    } else {
      rewritten[rewrite(member.key(), masks)] = std::move(item);
    }
  }
  return rewritten;
}

std::string read_secret(const std::string& name, const std::filesystem::path& folder) {
  const std::string subject = fmt::format("${{SECRET-{}}}", name);
  if (!is_name(name)) throw std::runtime_error(subject + ": that is not a valid name");
  if (folder.empty()) {
    throw std::runtime_error(subject + ": there is no secrets folder\n" +
                             "  name one with --secrets-dir, or use systemd's LoadCredential=");
  }
  std::string value;
  try {
    value = read_text(folder / name, Limits{}.yaml_bytes);
  } catch (const Faults& faults) {
    throw std::runtime_error(
        fmt::format("{}: {}: {}", subject, (folder / name).string(), faults.all().front().what));
  }
  if (value.starts_with(byte_order_mark)) value.erase(0, byte_order_mark.size());
  if (value.ends_with('\n')) value.resize(value.size() - (value.ends_with("\r\n") ? 2 : 1));
  if (!is_utf8(value)) throw std::runtime_error(subject + ": its file is not UTF-8 text");
  return value;
}

}  // namespace

Secrets read_secrets(const Node& root, const std::filesystem::path& folder) {
  Secrets all;
  for (std::size_t i = 0; i < root.items.size(); ++i) {
    if (root.kind == Node::Kind::secret && i % 2 == 1) {
      all[root.items[i].text] = read_secret(root.items[i].text, folder);
    } else {
      all.merge(read_secrets(root.items[i], folder));
    }
  }
  return all;
}

void reveal(Node& node, const Secrets& secrets) {
  for (Node& item : node.items) reveal(item, secrets);
  if (node.kind != Node::Kind::secret) return;
  std::string text;
  for (std::size_t i = 0; i < node.items.size(); ++i) {
    if (i % 2 == 1 && !secrets.contains(node.items[i].text)) return;
    text += i % 2 == 1 ? secrets.at(node.items[i].text) : node.items[i].text;
  }
  node = Node::scalar(std::move(text), node.where);
}

Masks masks_of(const Secrets& secrets, Masks others) {
  for (const auto& [name, value] : secrets) others["SECRET-" + name] = value;
  return others;
}

std::string conceal(std::string text, const Masks& masks) {
  std::vector<Occurrence> found;
  for (const auto& [label, value] : masks) {
    std::istringstream lines(value);
    for (std::string line; std::getline(lines, line);) {
      if (line.ends_with('\r')) line.pop_back();
      if (is_commonplace(line)) continue;
      find_occurrences(text, line, label, found);
      const std::string quoted = dump_json(line);
      if (quoted.size() != line.size() + 2)
        find_occurrences(text, std::string_view(quoted).substr(1, quoted.size() - 2), label, found);
    }
  }
  if (found.empty()) return text;
  // Of those that start together the longest comes first, since one value may hold another.
  std::ranges::sort(found, [](const Occurrence& a, const Occurrence& b) {
    return a.start != b.start ? a.start < b.start : a.end > b.end;
  });
  std::string concealed;
  std::size_t done = 0;
  for (const auto& [start, end, label] : found) {
    if (end <= done) continue;
    if (start > done) concealed.append(text, done, start - done);
    concealed += fmt::format("${{{}}}", label);
    done = end;
  }
  return concealed.append(text, done);
}

std::string unconceal(std::string text, const Masks& masks) {
  for (const auto& [name, value] : masks)
    boost::replace_all(text, fmt::format("${{{}}}", name), value);
  return text;
}

nlohmann::json conceal_within(const nlohmann::json& value, const Masks& masks) {
  return rewrite_texts(value, masks, conceal);
}

nlohmann::json unconceal_within(const nlohmann::json& value, const Masks& masks) {
  return rewrite_texts(value, masks, unconceal);
}

}  // namespace bulkhead::config
