/* Adds NAME to the file "farewells" in an ELF destructor. With NEEDS it depends on that function.
 */
#include <stdio.h>

#ifdef NEEDS
extern void NEEDS(void);
void (*const needed)(void) = NEEDS;
#else
void base_function(void) {}
#endif

__attribute__((destructor)) static void say_farewell(void) {
  FILE* file = fopen("farewells", "ae");
  if (file == NULL) return;
  fputs(NAME "\n", file);
  fclose(file);
}
