/* Samples the stacks of every CPython in the tree, from outside and without stopping it. */
#ifndef RUNCHART_RECORD_PYTHON_SOURCE_H
#define RUNCHART_RECORD_PYTHON_SOURCE_H

#include "record/session/session.h"

extern const struct source python_source;

#endif
