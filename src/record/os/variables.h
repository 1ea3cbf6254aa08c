/* A private copy of the environment, to change for a child. A zeroed one is empty. */
#ifndef RUNCHART_RECORD_OS_VARIABLES_H
#define RUNCHART_RECORD_OS_VARIABLES_H

#include "base/array.h"

struct variables {
    ARRAY(char *) entries; /* "NAME=VALUE"; items[count] is NULL, as exec wants */
};

/* These return zero or -ENOMEM. */
int variables_inherit(struct variables *variables);
int variables_set(struct variables *variables, const char *name, const char *value);

const char *variables_get(const struct variables *variables, const char *name);
void variables_free(struct variables *variables);

#endif
