#include "config/daemon_settings.hpp"

#include "config/mapping.hpp"
#include "config/substitution.hpp"
#include "config/yaml.hpp"

namespace bulkhead::config {

DaemonSettings read_daemon_settings(const std::filesystem::path& file) {
  const Limits defaults;
  Node root = parse_yaml(read_text(file, defaults.yaml_bytes), file, defaults);
  Diagnostics faults;
  substitute(root, {}, faults);
  const auto place = [&](const std::optional<Word>& word) -> std::string {
    if (!word) return {};
    if (word->text.find("://") != std::string::npos) return word->text;
    return std::filesystem::absolute(file).parent_path() / word->text;
  };

  Mapping keys(&root, "", faults);
  DaemonSettings settings{.listen = keys.word("listen").value_or(Word{}).text,
                          .allow_plaintext = keys.choice("allowPlaintext", {"false", "true"}) == 1,
                          .state_dir = place(keys.word("stateDir")),
                          .token_file = place(keys.word("tokenFile"))};
  if (const Node* node = keys.find("repository");
      node != nullptr && node->kind == Node::Kind::scalar) {
    settings.repository = place(keys.word("repository"));
  } else {
    Mapping repository = keys.mapping("repository");
    settings.repository = place(repository.word("url"));
    for (const Word& backup : repository.words("backups"))
      settings.backups.push_back(place(backup));
    repository.refuse_unknown();
  }

  Mapping limits = keys.mapping("limits");
  for (const std::string& setting : defaults.settings()) {
    const std::string name = setting.substr(0, setting.find('='));
    if (const std::uint64_t value = limits.count(name, 0, 1ULL << 53)) {
      settings.limits.push_back(name + '=' + std::to_string(value));
    }
  }
  limits.refuse_unknown();
  keys.refuse_unknown();
  faults.raise();
  return settings;
}

}  // namespace bulkhead::config
