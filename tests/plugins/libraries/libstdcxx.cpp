#include <dlfcn.h>

#include <sstream>

#include "exercise.hpp"

#ifdef NEEDS_NEWER
// It has version GLIBCXX_3.4.32, which came with GCC 13.
extern "C" void _ZSt21ios_base_library_initv();
void (*volatile newer_function)() = _ZSt21ios_base_library_initv;
#endif

/// Returns the newest symbol version that this namespace's libstdc++ defines.
std::string work_with_library() {
  std::ostringstream text;
  try {
    text << 2.5 << std::stoi("x");
  } catch (const std::invalid_argument&) {
    text << " caught";
  }
  EXPECT(text.str() == "2.5 caught");
  const bool is_newer =
      dlvsym(RTLD_DEFAULT, "_ZSt21ios_base_library_initv", "GLIBCXX_3.4.32") != nullptr;
  return is_newer ? "GLIBCXX_3.4.32 or later" : "before GLIBCXX_3.4.32";
}
