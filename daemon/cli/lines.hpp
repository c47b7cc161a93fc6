// Prints what a daemon streams, line by line.
#pragma once

#include <cstdio>

#include "daemon/api/client.hpp"

namespace bulkhead::cli {

/// `print` gets each line without its end.
inline void stream_lines(const api::Client& client, const std::string& target,
                         const std::function<void(std::string_view)>& print) {
  std::string unprinted;
  client.download(target, [&](std::string_view piece) {
    std::string_view rest = unprinted.append(piece);
    for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
      print(rest.substr(0, end));
      rest.remove_prefix(end + 1);
    }
    unprinted.erase(0, unprinted.size() - rest.size());
    std::fflush(stdout);
  });
}

}  // namespace bulkhead::cli
