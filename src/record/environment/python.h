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

struct python_question {
    const char *key, *label;
    const char *absent; /* what to say without an answer, or NULL for nothing */
};

/* In the order in which they are shown. A zeroed one ends them. */
extern const struct python_question python_questions[];

/* The answer to the question of that key, or NULL if it was not given. */
const char *python_answer(const struct python_answers *answers, const char *key);

#endif
