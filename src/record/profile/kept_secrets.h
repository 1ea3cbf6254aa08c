/* Masks the secrets in the file that an external profiler leaves. Zero or a negative errno. */
#ifndef RUNCHART_RECORD_PROFILE_KEPT_SECRETS_H
#define RUNCHART_RECORD_PROFILE_KEPT_SECRETS_H

#include "base/error.h"

/* py-spy's stacks, each of which begins with the command lines of a process and its parents. */
int kept_secrets_mask_stacks(const char *path, struct error *err);

/* A perf.data, whose copies of the stack hold the arguments and the environment at its top. */
int kept_secrets_mask_memory(const char *path, struct error *err);

#endif
