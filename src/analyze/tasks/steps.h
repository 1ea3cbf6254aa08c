/*
 * Tasks as a person counts them. The driver, compiler and assembler of one file are one step, and
 * steps that run the same program or script are alike.
 */
#ifndef RUNCHART_ANALYZE_TASKS_STEPS_H
#define RUNCHART_ANALYZE_TASKS_STEPS_H

#include "analyze/tasks/programs.h"
#include "base/buffer.h"

struct steps {
    const struct run *run;
    uint32_t *leaders; /* by task: the one that stands for its step */
    uint32_t *likes;   /* by task: the first task that is like it */
    uint8_t *programs; /* by task: an index into known_programs */
};

/* Zero or -ENOMEM; free it in either case. */
int steps_build(const struct run *run, struct steps *out);
void steps_free(struct steps *steps);

/* Of an interpreter, that of its script where that is known, such as pytest or configure. */
static inline const struct program *steps_program(const struct steps *steps, uint32_t task)
{
    return &known_programs[task == NO_ID ? 0 : steps->programs[task]];
}

static inline uint32_t steps_leader(const struct steps *steps, uint32_t task)
{
    return task == NO_ID ? NO_ID : steps->leaders[task];
}

/* Equal for the tasks of like steps. */
static inline uint32_t steps_like(const struct steps *steps, uint32_t task)
{
    return task == NO_ID ? NO_ID : steps->likes[steps->leaders[task]];
}

/* Whether the task is a configure script, or CMake or Meson setting a build up. */
bool steps_configures(const struct steps *steps, uint32_t task);

/* What like steps are called: "cc1plus", "python train.py", "do_compile" or "*.o". */
void steps_append_like_name(const struct steps *steps, struct buffer *out, uint32_t id);

#endif
