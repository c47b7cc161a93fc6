// CPython: imports modules with C extensions, on a thread
// debian: libpython3-dev
// pkg-config: python3-embed
// answer: [42, "0.125", "2e9d72a7"]

#include <Python.h>

#include "probe.h"

const char* probe(void) {
  Py_Initialize();
  REQUIRE(
      PyRun_SimpleString("import concurrent.futures, ctypes, decimal, hashlib, json, sqlite3, ssl\n"
                         "def work():\n"
                         "  n, = sqlite3.connect(':memory:').execute('SELECT 6 * 7').fetchone()\n"
                         "  digest = hashlib.sha256(b'" TEXT "').hexdigest()[:8]\n"
                         "  return json.dumps([n, str(decimal.Decimal(1) / 8), digest])\n"
                         "with concurrent.futures.ThreadPoolExecutor() as pool:\n"
                         "  x = pool.submit(work).result()") == 0);
  return PyUnicode_AsUTF8(PyObject_GetAttrString(PyImport_AddModule("__main__"), "x"));
}
