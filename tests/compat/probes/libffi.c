// libffi: calls a function
// debian: libffi-dev
// flags: -lffi
// answer: 18

#include <ffi.h>

#include "probe.h"

const char* probe(void) {
  ffi_cif call;
  ffi_type* types[] = {&ffi_type_pointer};
  REQUIRE(ffi_prep_cif(&call, FFI_DEFAULT_ABI, 1, &ffi_type_ulong, types) == FFI_OK);
  const char* text = TEXT;
  ffi_arg length;
  ffi_call(&call, FFI_FN(strlen), &length, (void*[]){&text});
  return answer("%lu", length);
}
