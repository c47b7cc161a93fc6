#include "config/drawing.hpp"

#include <fmt/format.h>

namespace bulkhead::config {
namespace {

struct Picture {
  struct Box {
    std::string label;
    bool is_source;
  };
  struct Arrow {
    std::size_t from;
    std::size_t to;
    std::string label;
  };

  std::vector<Box> boxes;
  std::vector<Arrow> arrows;

  explicit Picture(const Graph& graph) {
    for (const auto& [component, type] : graph.vertices) {
      add(component, component.role == Role::spout);
    }
    for (const Graph::Edge& edge : graph.edges) {
      const DeclaredStream& stream = graph.vertices[edge.from].type.streams[edge.stream];
      std::string label = edge.stream == 0 ? "" : stream.name + ": ";
      label += grouping_names.at(static_cast<std::size_t>(edge.grouping));
      for (const std::size_t field : edge.key) label += ' ' + stream.fields[field];
      arrows.push_back({edge.from, edge.to, label});
    }
    for (const Plan& plan : graph.plans) {
      add(plan.pipeline, true);
      const std::size_t first = boxes.size();
      arrows.push_back({first - 1, first, "init"});
      for (const Plan::Step& step : plan.steps) {
        for (const std::size_t before : step.after)
          arrows.push_back({first + before, boxes.size()});
        add(step.task, false);
      }
    }
  }

  void add(const Component& component, bool is_source) {
    std::string label = component.id.text;
    const std::string& type = component.class_name.text;
    if (!type.empty() && type != label) label += fmt::format(" ({})", type);
    if (component.parallelism > 1) label += fmt::format(" x{}", component.parallelism);
    boxes.push_back({label, is_source});
  }
};

/// Class, stream and field names can hold anything. Both languages take numeric entities, each
/// with its own start.
std::string in_quotes(std::string_view text, std::string_view entity) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    const bool special = c < ' ' || std::string_view("\"\\&#<>`").find(c) != std::string_view::npos;
    result += special ? fmt::format("{}{};", entity, static_cast<int>(c)) : std::string(1, c);
  }
  return result + '"';
}

}  // namespace

std::string draw_dot(const Graph& graph, std::string_view name) {
  const Picture picture(graph);
  std::string text = fmt::format("digraph \"{}\" {{\n  rankdir=LR;\n", name);
  for (std::size_t i = 0; const auto& box : picture.boxes) {
    text += fmt::format("  n{} [label={}, shape={}];\n", i++, in_quotes(box.label, "&#"),
                        box.is_source ? "ellipse" : "box");
  }
  for (const auto& arrow : picture.arrows) {
    text += fmt::format("  n{} -> n{} [label={}];\n", arrow.from, arrow.to,
                        in_quotes(arrow.label, "&#"));
  }
  return text + "}\n";
}

std::string draw_mermaid(const Graph& graph) {
  const Picture picture(graph);
  std::string text = "flowchart LR\n";
  for (std::size_t i = 0; const auto& box : picture.boxes) {
    const std::string shape = '[' + in_quotes(box.label, "#") + ']';
    text += fmt::format("  n{}{}\n", i++, box.is_source ? '(' + shape + ')' : shape);
  }
  for (const auto& arrow : picture.arrows) {
    const std::string label = arrow.label.empty() ? "" : '|' + in_quotes(arrow.label, "#") + '|';
    text += fmt::format("  n{} -->{} n{}\n", arrow.from, label, arrow.to);
  }
  return text;
}

}  // namespace bulkhead::config
