#include "daemon/worker/symbolizer.hpp"

#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <boost/core/demangle.hpp>
#include <cstdlib>

namespace bulkhead::worker {
namespace {

class Module {
 public:
  explicit Module(const std::string& file)
      : module_(dwfl_report_elf(session_.get(), file.c_str(), file.c_str(), -1, 0, true)) {
    dwfl_report_end(session_.get(), nullptr, nullptr);
  }

  void describe(protocol::Frame& frame) const {
    if (module_ == nullptr) return;
    if (const char* name = dwfl_module_addrname(module_, frame.offset)) {
      frame.function =
          std::string_view(name).starts_with("_Z") ? boost::core::demangle(name) : name;
    }
    int number = 0;
    Dwfl_Line* line = dwfl_module_getsrc(module_, frame.offset);
    if (const char* source = dwfl_lineinfo(line, nullptr, &number, nullptr, nullptr, nullptr)) {
      frame.source = fmt::format("{}:{}", source, number);
    }
  }

 private:
  static constexpr Dwfl_Callbacks callbacks{.find_debuginfo = dwfl_standard_find_debuginfo};

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{dwfl_begin(&callbacks), dwfl_end};
  Dwfl_Module* module_;
};

}  // namespace

void symbolize(std::vector<protocol::Frame>& frames) {
  // A restart must not wait for a download of debug information.
  unsetenv("DEBUGINFOD_URLS");
  std::map<std::string, Module> modules;
  for (protocol::Frame& frame : frames) {
    modules.try_emplace(frame.file, frame.file).first->second.describe(frame);
  }
}

}  // namespace bulkhead::worker
