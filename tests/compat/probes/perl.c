// Perl: uses modules with C extensions
// debian: libperl-dev
// flags: -D_GNU_SOURCE -I/usr/lib/x86_64-linux-gnu/perl/5.36/CORE -lperl
// answer: 6 2e9d72a7

#include <EXTERN.h>
#include <perl.h>

#include "probe.h"

void boot_DynaLoader(pTHX_ CV* code);

static void enable_extensions(pTHX) { newXS("DynaLoader::boot_DynaLoader", boot_DynaLoader, ""); }

const char* probe(void) {
  static char* words[] = {"perl", "-e", "0", NULL};
  int count = 3;
  char **arguments = words, **variables = NULL;
  PERL_SYS_INIT3(&count, &arguments, &variables);
  PerlInterpreter* my_perl = perl_alloc();
  perl_construct(my_perl);
  REQUIRE(perl_parse(my_perl, enable_extensions, count, arguments, NULL) == 0);
  SV* text = eval_pv(
      "use List::Util 'sum'; use Digest::SHA 'sha256_hex';"
      "sum(1, 2, 3) . ' ' . substr(sha256_hex('" TEXT "'), 0, 8)",
      FALSE);
  return SvPV_nolen(SvTRUE(ERRSV) ? ERRSV : text);
}
