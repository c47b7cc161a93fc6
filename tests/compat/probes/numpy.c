// NumPy: solves equations, in conda's CPython
// conda: numpy python=3.14
// flags: -I/opt/conda/include/python3.14 -lpython3.14
// answer: [2.0, 3.0]

#include <Python.h>

#include "probe.h"

const char* probe(void) {
  Py_Initialize();
  REQUIRE(PyRun_SimpleString("import numpy\n"
                             "x = str(numpy.linalg.solve([[2, 0], [0, 4]], [4, 12]).tolist())") ==
          0);
  return PyUnicode_AsUTF8(PyObject_GetAttrString(PyImport_AddModule("__main__"), "x"));
}
