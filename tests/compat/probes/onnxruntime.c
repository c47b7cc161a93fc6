// ONNX Runtime: runs a model
// conda: onnxruntime-cpp=*=*cpu
// flags: -I/opt/conda/include/onnxruntime/core/session -lonnxruntime
// answer: 9 16

#include <onnxruntime_c_api.h>

#include "probe.h"

// y = Mul(x, x), as a ModelProto.
static const char model[] =
    "\x08\x08\x42\x02\x10\x0d\x3a\x29"
    "\x0a\x0e\x0a\x01x\x0a\x01x\x12\x01y\x22\x03Mul\x12\x01g"
    "\x5a\x09\x0a\x01x\x12\x04\x0a\x02\x08\x01\x62\x09\x0a\x01y\x12\x04\x0a\x02\x08\x01";

const char* probe(void) {
  const OrtApi* ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtEnv* environment;
  OrtSession* session;
  OrtMemoryInfo* memory;
  REQUIRE(!ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "probe", &environment));
  REQUIRE(!ort->CreateSessionFromArray(environment, model, sizeof model - 1, NULL, &session));
  REQUIRE(!ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
  float x[] = {3, 4}, *y;
  OrtValue *input, *output = NULL;
  REQUIRE(!ort->CreateTensorWithDataAsOrtValue(memory, x, sizeof x, (int64_t[]){2}, 1,
                                               ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  REQUIRE(!ort->Run(session, NULL, (const char*[]){"x"}, (const OrtValue*[]){input}, 1,
                    (const char*[]){"y"}, 1, &output));
  REQUIRE(!ort->GetTensorMutableData(output, (void**)&y));
  return answer("%g %g", y[0], y[1]);
}
