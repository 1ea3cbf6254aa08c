/* Comparing two finished runs, field by field. */
#ifndef RUNCHART_TESTS_SAME_RUNS_H
#define RUNCHART_TESTS_SAME_RUNS_H

#include "model/run.h"

void assert_same_content(const struct run *a, const struct run *b);

#endif
