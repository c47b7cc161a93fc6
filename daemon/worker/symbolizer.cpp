#include "daemon/worker/symbolizer.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <boost/core/demangle.hpp>
#include <cstdlib>
#include <filesystem>
#include <functional>

namespace bulkhead::worker {
namespace {

/// Whether it is a header of the SDK or of the system.
bool is_provided(const std::filesystem::path& source) {
  return source.native().starts_with("/usr/include/") ||
         (source.parent_path().filename() == "bulkhead" && source.extension() == ".hpp");
}

/// Takes what one of libdw's functions has allocated and counted.
std::vector<Dwarf_Die> adopt_scopes(const std::function<int(Dwarf_Die**)>& find) {
  Dwarf_Die* first = nullptr;
  const int count = find(&first);
  if (count <= 0) return {};
  const std::unique_ptr<Dwarf_Die, void (*)(void*)> owner(first, std::free);
  return {first, first + count};
}

Dwarf_Word number_of(Dwarf_Die& scope, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&scope, name, &attribute), &number);
  return number;
}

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
      if (is_provided(source)) frame.source += where_inlined(frame.offset);
    }
  }

 private:
  /// The innermost line of the user's own whose call has become the code at that offset, if any.
  [[nodiscard]] std::string where_inlined(Dwarf_Addr offset) const {
    Dwarf_Addr bias = 0;
    Dwarf_Die* unit = dwfl_module_addrdie(module_, offset, &bias);
    Dwarf_Files* files = nullptr;
    if (dwarf_getsrcfiles(unit, &files, nullptr) != 0) return {};
    auto declared = adopt_scopes(
        [&](Dwarf_Die** found) { return dwarf_getscopes(unit, offset - bias, found); });
    if (declared.empty()) return {};
    // Those lead to where the innermost function was written, and these to where it was called.
    for (Dwarf_Die& scope : adopt_scopes(
             [&](Dwarf_Die** found) { return dwarf_getscopes_die(declared.data(), found); })) {
      if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
      const char* caller =
          dwarf_filesrc(files, number_of(scope, DW_AT_call_file), nullptr, nullptr);
      if (caller != nullptr && !is_provided(caller))
        return fmt::format(", inlined at {}:{}", caller, number_of(scope, DW_AT_call_line));
    }
    return {};
  }

  static constexpr Dwfl_Callbacks callbacks{.find_debuginfo = dwfl_standard_find_debuginfo};

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{dwfl_begin(&callbacks), dwfl_end};
  Dwfl_Module* module_;
};

}  // namespace
}  // namespace bulkhead::worker

extern "C" [[gnu::visibility("default")]] void bulkhead_symbolize(
    std::vector<bulkhead::protocol::Frame>& frames) {
  // A restart must not wait for a download of debug information.
  unsetenv("DEBUGINFOD_URLS");
  std::map<std::string, bulkhead::worker::Module> modules;
  for (auto& frame : frames) {
    modules.try_emplace(frame.file, frame.file).first->second.describe(frame);
  }
}
