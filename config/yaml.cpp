#include "config/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <map>
#include <set>
#include <sstream>

#include "config/merge.hpp"

namespace bulkhead::config {
namespace {

/// What a node counts for when an alias repeats it, besides its text. It is near the memory that
/// a node takes, so that the size limit bounds what an alias bomb can allocate.
constexpr std::uint64_t aliased_node_bytes = 64;

/// Inside brackets or braces, yaml-cpp ends a plain scalar at a question mark, which YAML does not.
/// YAML ends it at the braces of a placeholder, which Flux has replaced by then. So those
/// characters, as in {note: string?, size: ${size}}, are parsed as bytes that no UTF-8 has.
constexpr std::string_view hidden_characters = "?{}";
constexpr std::string_view stand_in_bytes = "\xff\xfe\xfd";

char stand_in_for(char c) { return stand_in_bytes[hidden_characters.find(c)]; }

/// Only of a placeholder without blanks, commas and quotes, which cannot reach past its scalar.
void hide_placeholder_braces(std::string& text) {
  constexpr std::string_view scalar_ends = " \t\r\n,[]{\"'";
  std::vector<std::size_t> open;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '{' && text[i - 1] == '$') {
      open.push_back(i);
    } else if (text[i] == '}' && !open.empty()) {
      text[open.back()] = stand_in_for('{');
      text[i] = stand_in_for('}');
      open.pop_back();
    } else if (scalar_ends.find(text[i]) != std::string_view::npos) {
      open.clear();
    }
  }
}

/// False, with the text unchanged, if it is not UTF-8 and so may have those bytes of its own.
bool hide_characters(std::string& text) {
  if (text.find_first_of(stand_in_bytes) != std::string::npos ||
      text.find('\0') != std::string::npos)
    return false;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '?' && std::isalnum(static_cast<unsigned char>(text[i - 1])) != 0)
      text[i] = stand_in_for('?');
  }
  hide_placeholder_braces(text);
  return true;
}

void restore_characters(std::string& text) {
  for (const char c : hidden_characters) std::ranges::replace(text, stand_in_for(c), c);
}

/// Builds nodes from parser events, which lets the limits stop a document before it is expanded.
class Builder final : public YAML::EventHandler {
 public:
  Builder(const std::string& text, const std::string& file_name, const Limits& limits,
          std::uint64_t& spent, Diagnostics& faults)
      : text_(text),
        file_(std::make_shared<const std::string>(file_name)),
        limits_(limits),
        expanded_(spent += text.size()),
        faults_(faults) {
    if (expanded_ > limits.yaml_bytes.value) {
      faults.fatal({file_}, limits.yaml_bytes.refusal("with this file, the YAML"));
    }
  }

  Node build() {
    refuse_runaway_brackets();
    std::string parsed = text_;
    hides_characters_ = hide_characters(parsed);
    std::istringstream input(parsed);
    try {
      YAML::Parser parser(input);
      while (parser.HandleNextDocument(*this)) {
      }
    } catch (const YAML::Exception& error) {
      faults_.fatal(locate(error.mark), "not valid YAML: " + error.msg, syntax_advice(error.mark));
    }
    if (root_.kind == Node::Kind::null) root_.where = {file_};
    return std::move(root_);
  }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    bool flow;
  };

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp reports empty documents for ever at a token that can start nothing.
    if (mark.pos == document_start_) faults_.fatal(locate(mark), "not valid YAML: stray character");
    document_start_ = mark.pos;
    anchors_.clear();
  }

  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.where = locate(mark)}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = Node::scalar(value, locate(mark));
    if (hides_characters_) restore_characters(node.text);
    node.quoted = tag == "!" || tag == "tag:yaml.org,2002:str";
    add(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) faults_.fatal(locate(mark), "this alias is inside its own anchor");
    charge(found->second, open_.size(), mark);
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(Node::Kind::list, mark, anchor, style);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(Node::Kind::map, mark, anchor, style);
  }

  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    check_depth(open_.size() + 1, mark);
    open_.push_back(
        {{.kind = kind, .where = locate(mark)}, anchor, style == YAML::EmitterStyle::Flow});
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    if (done.node.kind == Node::Kind::map) done.node = merged(std::move(done.node));
    add(std::move(done.node), done.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      merge(root_, std::move(node), Conflict::refuse, faults_);
      return;
    }
    Node& parent = open_.back().node;
    const bool is_key = parent.kind == Node::Kind::map && parent.keys.size() == parent.items.size();
    (is_key ? parent.keys : parent.items).push_back(std::move(node));
  }

  /// Checks a mapping's keys, and fills in from `<<` those that it does not set itself.
  Node merged(Node written) {
    Node result{.kind = Node::Kind::map, .where = written.where};
    std::set<std::string> seen;
    const auto take = [&](Node& from, std::size_t i) {
      if (!seen.insert(from.keys[i].text).second) return false;
      result.keys.push_back(std::move(from.keys[i]));
      result.items.push_back(std::move(from.items[i]));
      return true;
    };
    std::vector<Node> bases;
    for (std::size_t i = 0; i < written.keys.size(); ++i) {
      const Node& key = written.keys[i];
      Node& value = written.items[i];
      if (key.kind != Node::Kind::scalar) {
        faults_.error(key.where, "a key must be text, not " + key.describe());
      } else if (key.text != "<<" || key.quoted) {
        if (!take(written, i)) faults_.error(key.where, "repeated key " + key.describe());
      } else if (value.kind == Node::Kind::list) {
        std::ranges::move(value.items, std::back_inserter(bases));
      } else {
        bases.push_back(std::move(value));
      }
    }
    for (Node& base : bases) {
      if (base.kind != Node::Kind::map) {
        faults_.error(base.where, "<< takes mappings, not " + base.describe());
      }
      for (std::size_t i = 0; i < base.keys.size(); ++i) take(base, i);
    }
    return result;
  }

  void charge(const Node& node, std::size_t depth, const YAML::Mark& mark) {
    expanded_ += aliased_node_bytes + node.text.size();
    if (expanded_ > limits_.yaml_bytes.value) {
      faults_.fatal(locate(mark), limits_.yaml_bytes.refusal("with aliases expanded, the file"));
    }
    if (!node.items.empty()) check_depth(depth + 1, mark);
    for (const Node& key : node.keys) charge(key, depth + 1, mark);
    for (const Node& item : node.items) charge(item, depth + 1, mark);
  }

  /// yaml-cpp keeps a token for each bracket of a collection before it reports the first. The
  /// margin is for those in strings, which this cannot tell from the others.
  void refuse_runaway_brackets() {
    constexpr std::uint64_t margin = 50'000;
    std::uint64_t depth = 0;
    YAML::Mark mark;
    for (const char c : text_) {
      if (c == '[' || c == '{') ++depth;
      if ((c == ']' || c == '}') && depth > 0) --depth;
      if (depth > margin) check_depth(depth - margin, mark);
      mark.line += c == '\n' ? 1 : 0;
      mark.column = c == '\n' ? 0 : mark.column + 1;
    }
  }

  void check_depth(std::size_t depth, const YAML::Mark& mark) {
    if (depth > limits_.yaml_depth.value) {
      faults_.fatal(locate(mark), limits_.yaml_depth.refusal("the nesting"));
    }
  }

  [[nodiscard]] std::string syntax_advice(const YAML::Mark& mark) const {
    std::istringstream lines(text_);
    std::string line;
    for (int i = 0; i <= mark.line; ++i) std::getline(lines, line);
    const std::size_t placeholder = line.rfind("${");
    const bool in_flow =
        line.find_first_of("[{") < placeholder || (!open_.empty() && open_.back().flow);
    if (placeholder != std::string::npos && in_flow) {
      return "inside braces or brackets, quote a placeholder: \"${name}\"";
    }
    if (line.find('\t') < line.find_first_not_of(" \t")) return "indent with spaces, not tabs";
    if (!hides_characters_ && text_.find('?') != std::string::npos) return "save the file as UTF-8";
    if (line.starts_with("```")) return "remove the lines of backticks around the YAML";
    if (text_.find(":\u00a0") != std::string::npos)
      return "a colon in this file is followed by a no-break space; use a plain one";
    return {};
  }

  [[nodiscard]] Location locate(const YAML::Mark& mark) const {
    return {file_, mark.line + 1, mark.column + 1};
  }

  const std::string& text_;
  std::shared_ptr<const std::string> file_;
  const Limits& limits_;
  std::uint64_t& expanded_;
  int document_start_ = -1;
  bool hides_characters_ = false;
  Diagnostics& faults_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::vector<Open> open_;
  Node root_;
};

void emit_node(YAML::Emitter& out, const Node& node) {
  if (node.kind == Node::Kind::null) {
    out << YAML::Null;
  } else if (node.kind == Node::Kind::scalar) {
    if (node.quoted) out << YAML::DoubleQuoted;
    out << node.text;
  } else {
    const bool is_map = node.kind == Node::Kind::map;
    out << (is_map ? YAML::BeginMap : YAML::BeginSeq);
    for (std::size_t i = 0; i < node.items.size(); ++i) {
      if (is_map) emit_node(out, node.keys[i]);
      emit_node(out, node.items[i]);
    }
    out << (is_map ? YAML::EndMap : YAML::EndSeq);
  }
}

}  // namespace

Node parse_yaml(std::string text, const std::string& file_name, const Limits& limits,
                std::uint64_t& spent, Diagnostics& faults) {
  // YAML takes a bare CR for a line end, and yaml-cpp does not.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return Builder(text, file_name, limits, spent, faults).build();
}

Node parse_yaml(std::string text, const std::string& file_name, const Limits& limits) {
  std::uint64_t spent = 0;
  Diagnostics faults;
  Node root = parse_yaml(std::move(text), file_name, limits, spent, faults);
  faults.raise();
  return root;
}

std::string write_yaml(const Node& root) {
  YAML::Emitter out;
  emit_node(out, root);
  return std::string(out.c_str(), out.size()) + '\n';
}

}  // namespace bulkhead::config
