// Ruby: requires libraries with C extensions, on a thread
// debian: ruby-dev
// pkg-config: ruby
// answer: [42,"2e9d72a7"]

#include <ruby.h>

#include "probe.h"

const char* probe(void) {
  RUBY_INIT_STACK;
  ruby_init();
  ruby_options(3, (char*[]){"ruby", "-e", "", NULL});
  int failed;
  VALUE text = rb_eval_string_protect(
      "require 'digest'; require 'json'; require 'yaml'; GC.start\n"
      "Thread.new { [YAML.load('42'), Digest::SHA256.hexdigest('" TEXT "')[0, 8]] }.value.to_json",
      &failed);
  if (failed) text = rb_inspect(rb_errinfo());
  return answer("%s", StringValueCStr(text));
}
