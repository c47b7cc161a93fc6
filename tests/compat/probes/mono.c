// Mono: compiles a method of its class library, and collects garbage
// debian: libmonosgen-2.0-dev libmono-2.0-dev libmono-corlib4.5-cil
// pkg-config: monosgen-2
// answer: 2a

#include <mono/jit/jit.h>
#include <mono/metadata/debug-helpers.h>
#include <mono/metadata/mono-config.h>
#include <mono/metadata/mono-gc.h>

#include "probe.h"

const char* probe(void) {
  mono_config_parse(NULL);
  REQUIRE(mono_jit_init_version("probe", "v4.0.30319") != NULL);
  mono_gc_collect(mono_gc_max_generation());
  MonoMethodDesc* name = mono_method_desc_new("System.Convert:ToString(int,int)", 1);
  MonoMethod* method = mono_method_desc_search_in_image(name, mono_get_corlib());
  MonoObject* text = mono_runtime_invoke(method, NULL, (void*[]){&(int){42}, &(int){16}}, NULL);
  return mono_string_to_utf8((MonoString*)text);
}
