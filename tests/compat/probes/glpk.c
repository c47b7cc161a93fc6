// GLPK: solves a linear program
// debian: libglpk-dev
// flags: -lglpk
// answer: 15

#include <glpk.h>

#include "probe.h"

const char* probe(void) {
  glp_prob* problem = glp_create_prob();
  glp_set_obj_dir(problem, GLP_MAX);
  glp_add_cols(problem, 1);
  glp_set_col_bnds(problem, 1, GLP_LO, 0, 0);
  glp_set_obj_coef(problem, 1, 3);
  glp_add_rows(problem, 1);
  glp_set_row_bnds(problem, 1, GLP_UP, 0, 10);
  glp_set_mat_row(problem, 1, 1, (int[]){0, 1}, (double[]){0, 2});
  REQUIRE(glp_simplex(problem, NULL) == 0);
  return answer("%g", glp_get_obj_val(problem));
}
