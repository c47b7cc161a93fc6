#include "daemon/protocol/installation.hpp"

#include <boost/dll/runtime_symbol_info.hpp>

namespace bulkhead::protocol {

const Installation& installation() {
  static const Installation found = [] {
    const auto programs = boost::dll::program_location().parent_path();
    const auto parts = programs.parent_path() / BULKHEAD_PRIVATE_DIR;
    return Installation{programs / "bulkhead-worker", parts / "libbulkhead-runtime.so",
                        parts / "libbulkhead-builtins.so", parts / "bulkhead-keeper",
                        programs.parent_path() / "share/bulkhead"};
  }();
  return found;
}

}  // namespace bulkhead::protocol
