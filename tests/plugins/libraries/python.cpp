#include <Python.h>

#include "exercise.hpp"

/// _decimal is a C extension module in a file of its own, which gets Python's symbols from the
/// namespace's global scope.
std::string work_with_library() {
  static const PyThreadState* const first = [] {
    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    PyConfig_SetBytesString(&config, &config.home, "/usr");
    Py_InitializeFromConfig(&config);
    PyConfig_Clear(&config);
    return PyEval_SaveThread();
  }();
  const PyGILState_STATE state = PyGILState_Ensure();
  const int failed = PyRun_SimpleString(
      "import _decimal, threading\n"
      "assert _decimal.__file__.endswith('.so')\n"
      "def check(sums):\n"
      "    add = lambda: sums.append(_decimal.Decimal('0.1') + _decimal.Decimal('0.2'))\n"
      "    thread = threading.Thread(target=add)\n"
      "    thread.start()\n"
      "    thread.join()\n"
      "    assert str(sums[0]) == '0.3'\n"
      "check([])\n");
  PyGILState_Release(state);
  EXPECT(first != nullptr && failed == 0);
  return PY_VERSION;
}
