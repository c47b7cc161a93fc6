#include "config/targets.hpp"

#include "config/mapping.hpp"
#include "config/sources.hpp"

namespace bulkhead::config {
namespace {

Contact read_credentials(Mapping& keys, Contact contact) {
  for (const auto& [key, member] :
       {std::pair("tokenFile", &Contact::token_file), std::pair("caFile", &Contact::ca_file),
        std::pair("cert", &Contact::cert), std::pair("key", &Contact::key)}) {
    if (const auto word = keys.word(key)) contact.*member = folder_of(word->where) / word->text;
  }
  return contact;
}

}  // namespace

std::vector<Contact> read_target(const std::filesystem::path& file, const std::string& name) {
  Diagnostics faults;
  const Node root = read_sources(file, "targets.yaml", {}, {}, faults).root;
  if (root.find(name) == nullptr) {
    std::vector<std::string> names;
    names.reserve(root.keys.size());
    for (const Node& key : root.keys) names.push_back(key.text);
    faults.error(root.where, "there is no target \"" + name + '"', suggest(name, names));
    faults.raise();
  }
  Node target = *root.find(name);
  substitute(target, {}, faults);
  Mapping keys(&target, name, faults);
  const Contact shared = read_credentials(keys, {});
  std::vector<Contact> all;
  for (const Node& entry : keys.list("hosts")) {
    if (entry.kind == Node::Kind::scalar) {
      all.emplace_back(shared).host = entry.text;
      continue;
    }
    Mapping own(&entry, name, faults);
    all.emplace_back(read_credentials(own, shared)).host = own.required_word("host").text;
    own.refuse_unknown();
  }
  if (all.empty()) keys.error(target.where, "it has no hosts");
  keys.refuse_unknown();
  faults.raise();
  return all;
}

}  // namespace bulkhead::config
