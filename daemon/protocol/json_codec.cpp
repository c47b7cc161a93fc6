#include "daemon/protocol/json_codec.hpp"

namespace bulkhead::protocol {

std::string key_for(std::string_view member) {
  std::string key;
  char previous = 0;
  for (const char letter : member) {
    if (letter != '_') key += previous == '_' ? static_cast<char>(std::toupper(letter)) : letter;
    previous = letter;
  }
  return key;
}

}  // namespace bulkhead::protocol
