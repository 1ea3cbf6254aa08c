/* The time in imports, by package, and which packages the run went on to use. */
#ifndef RUNCHART_ANALYZE_PYTHON_IMPORTS_H
#define RUNCHART_ANALYZE_PYTHON_IMPORTS_H

#include "analyze/python/figures.h"

/* Fills `imports`, `loads_used` and `import_ns`, given the meanings. Zero or -ENOMEM. */
int python_imports_total(const struct run *run, struct python_figures *figures);

#endif
