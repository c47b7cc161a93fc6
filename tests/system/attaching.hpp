#pragma once

#include "tests/support/daemon.hpp"

namespace bulkhead::test {

/// Writes a topology that needs no library, stays active, and has the folder "data" attached.
inline fs::path write_attaching(const Folder& project, const std::string& name = "t") {
  return project.write(
      name + ".yaml",
      chain(name, {}, {"id: file-lines, config: {path: /dev/null, follow: true}", "id: log"},
            "bundle: {files: {data: data}}"));
}

}  // namespace bulkhead::test
