// libtorch: multiplies tensors
// conda: libtorch=*=cpu*
// flags: -ltorch_cpu
// answer: 1200

#include <torch/csrc/inductor/aoti_torch/generated/c_shim_cpu.h>

#include "probe.h"

enum { N = 300 };

static AtenTensorHandle tensor_of(float* values) {
  const int64_t sizes[] = {N, N}, strides[] = {N, 1};
  AtenTensorHandle tensor = nullptr;
  aoti_torch_create_tensor_from_blob(values, 2, sizes, strides, 0, aoti_torch_dtype_float32(),
                                     aoti_torch_device_type_cpu(), 0, &tensor);
  return tensor;
}

const char* probe() {
  static float a[N * N], c[N * N];
  for (int i = 0; i < N * N; ++i) a[i] = 2;
  REQUIRE(aoti_torch_cpu_mm_out(tensor_of(c), tensor_of(a), tensor_of(a)) == 0);
  return answer("%g", c[N * N - 1]);
}
