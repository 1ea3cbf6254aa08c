#include "model/discard.h"

#define DISCARD(name, ...)                                          \
    static void name(struct run_writer *writer UNUSED, __VA_ARGS__) \
    {                                                               \
    }

#define DISCARD_WITH_ID(name, ...)                                      \
    static uint32_t name(struct run_writer *writer UNUSED, __VA_ARGS__) \
    {                                                                   \
        return 0;                                                       \
    }

DISCARD_WITH_ID(no_track, const struct track *track UNUSED)
DISCARD_WITH_ID(no_task, uint32_t id UNUSED, const struct task *task UNUSED)
DISCARD_WITH_ID(no_series, const struct series *series UNUSED)
DISCARD_WITH_ID(no_frame, const struct frame *frame UNUSED)
DISCARD_WITH_ID(no_stack, const struct stack *stack UNUSED)
DISCARD_WITH_ID(no_event, const struct profile_event *event UNUSED)
DISCARD_WITH_ID(no_python_line, const struct python_line *line UNUSED)
DISCARD(no_sample, uint32_t series UNUSED, struct point point UNUSED)
DISCARD(no_stack_sample, const struct stack_sample *sample UNUSED)
DISCARD(no_wait, const struct thread_wait *wait UNUSED)
DISCARD(no_edge, struct edge edge UNUSED)
DISCARD(no_mark, const struct mark *mark UNUSED)
DISCARD(no_gap, const struct gap *gap UNUSED)
DISCARD(no_fact, const struct fact *fact UNUSED)
DISCARD(no_warning, const char *sentence UNUSED)
DISCARD(no_outcome, const struct outcome *outcome UNUSED)
DISCARD(no_python_sample, const struct python_sample *sample UNUSED)

const struct run_writer_ops discarding_writer_ops = {
    no_track, no_task,         no_series,  no_sample,      no_frame, no_stack,
    no_event, no_stack_sample, no_wait,    no_edge,        no_mark,  no_gap,
    no_fact,  no_warning,      no_outcome, no_python_line, no_stack, no_python_sample,
};
