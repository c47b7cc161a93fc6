#include "config/merge.hpp"

#include <algorithm>
#include <map>

namespace bulkhead::config {
namespace {

struct Merger {
  Conflict conflict;
  Diagnostics& faults;

  void values(Node& first, Node second, const std::string& key, bool whole) const {
    if (second.kind == Node::Kind::null) return;
    const bool alike = first.kind == second.kind && !whole;
    if (alike && first.kind == Node::Kind::map) {
      mappings(first, second, key == "config" && conflict != Conflict::refuse);
    } else if (alike && first.kind == Node::Kind::list) {
      lists(first, second);
    } else if (first.kind == Node::Kind::null || conflict == Conflict::take_second) {
      first = std::move(second);
    } else if (conflict == Conflict::refuse) {
      faults.error(second.where,
                   key.empty() ? "this document cannot be merged with the others"
                               : "a second value for \"" + key + '"',
                   "the first is at " + to_string(first.where));
    }
  }

  void mappings(Node& first, Node& second, bool whole_values) const {
    std::map<std::string, std::size_t> places;
    for (const Node& key : first.keys) places.emplace(key.text, places.size());
    for (std::size_t i = 0; i < second.keys.size(); ++i) {
      if (const auto found = places.find(second.keys[i].text); found != places.end()) {
        values(first.items[found->second], std::move(second.items[i]), found->first, whole_values);
      } else {
        first.keys.push_back(std::move(second.keys[i]));
        first.items.push_back(std::move(second.items[i]));
      }
    }
  }

  void lists(Node& first, Node& second) const {
    std::map<std::string, std::size_t> places;
    for (std::size_t i = 0; i < first.items.size() && conflict == Conflict::take_second; ++i) {
      if (const Node* id = first.items[i].find("id")) places[id->text] = i;
    }
    for (Node& item : second.items) {
      const Node* id = item.find("id");
      if (id != nullptr && places.contains(id->text)) {
        const std::size_t place = places.extract(id->text).mapped();
        first.items[place] = std::move(item);
      } else {
        first.items.push_back(std::move(item));
      }
    }
  }
};

}  // namespace

void merge(Node& first, Node second, Conflict conflict, Diagnostics& faults) {
  Merger{conflict, faults}.values(first, std::move(second), "", false);
}

}  // namespace bulkhead::config
