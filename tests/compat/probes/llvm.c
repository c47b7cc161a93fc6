// LLVM: compiles a function that calls libc, and runs it
// debian: llvm-14-dev
// flags: -I/usr/lib/llvm-14/include -lLLVM-14
// answer: 42

#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/IRReader.h>

#include "probe.h"

const char* probe(void) {
  const char* code =
      "declare i32 @atoi(i8*)\n"
      "define i32 @parse(i8* %text) { %n = call i32 @atoi(i8* %text) ret i32 %n }";
  LLVMLinkInMCJIT();
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMModuleRef module;
  LLVMExecutionEngineRef engine;
  char* error;
  LLVMMemoryBufferRef source = LLVMCreateMemoryBufferWithMemoryRangeCopy(code, strlen(code), "");
  if (LLVMParseIRInContext(LLVMContextCreate(), source, &module, &error)) return error;
  if (LLVMCreateMCJITCompilerForModule(&engine, module, NULL, 0, &error)) return error;
  int (*parse)(const char*) = (int (*)(const char*))LLVMGetFunctionAddress(engine, "parse");
  return answer("%d", parse("42"));
}
