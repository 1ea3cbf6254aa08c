/* Asks a Python interpreter about itself and its PyTorch, in a child with a time limit. */
#ifndef RUNCHART_RECORD_ENVIRONMENT_PYTHON_H
#define RUNCHART_RECORD_ENVIRONMENT_PYTHON_H

#include "base/buffer.h"

struct python_answers {
    struct buffer text;
    char problem[128]; /* why the answers stop short, or empty */
};

/* Fails only if the program cannot be started. The caller frees `text` in any case. */
int python_ask(const char *program, int64_t limit_ns, struct python_answers *out,
               struct error *err);

/*
 * One of executable, python_version, torch_version, torch_error, cuda_version, hip_version,
 * cudnn_version, cuda_available and allocator_backend. NULL if it was not given.
 */
const char *python_answer(const struct python_answers *answers, const char *key);

#endif
