// V8 of Node.js: compiles JavaScript, and runs it
// debian: libnode-dev
// flags: -I/usr/include/node -lnode
// answer: 499999500000

#include <libplatform/libplatform.h>
#include <v8.h>

#include "probe.h"

const char* probe() {
  v8::V8::InitializePlatform(v8::platform::NewDefaultPlatform().release());
  v8::V8::Initialize();
  v8::Isolate::CreateParams settings;
  settings.array_buffer_allocator = v8::ArrayBuffer::Allocator::NewDefaultAllocator();
  v8::Isolate* isolate = v8::Isolate::New(settings);
  const v8::Isolate::Scope in_isolate(isolate);
  const v8::HandleScope handles(isolate);
  const auto context = v8::Context::New(isolate);
  const v8::Context::Scope in_context(context);
  const auto code = v8::String::NewFromUtf8Literal(
      isolate, "Array.from({length: 1e6}, (_, i) => i).reduce((a, b) => a + b)");
  auto result = v8::Script::Compile(context, code).ToLocalChecked()->Run(context);
  return answer("%s", *v8::String::Utf8Value(isolate, result.ToLocalChecked()));
}
