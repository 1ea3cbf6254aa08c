#include "analyze/findings/rank_waits.h"

#include <string.h>

#include "analyze/findings/rules.h"
#include "base/text.h"

static bool is_communication(const struct frame *frame)
{
    static const char *const functions[] = {"MPI_", "PMPI_", "opal_progress", "gloo::"};
    static const char *const modules[] = {"libmpi.", "libmpich.", "libopen-pal.", "mca_btl_"};

    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (text_starts_with(frame->function, functions[i]))
            return true;
    for (size_t i = 0; frame->module && i < COUNT_OF(modules); i++)
        if (text_starts_with(text_base_name(frame->module), modules[i]))
            return true;
    return false;
}

bool *stacks_in_communication(const struct run *run)
{
    bool *flags = calloc(run->stacks.count + 1, sizeof(*flags));

    for (size_t id = 0; flags && id < run->stacks.count; id++) {
        const struct stack *stack = &run->stacks.items[id];
        flags[id] = (stack->caller != NO_ID && flags[stack->caller]) ||
                    is_communication(&run->frames.items[stack->frame]);
    }
    return flags;
}

/* On a CPU, a backward pass blocks only for other ranks. With a GPU it blocks for that too. */
static bool is_exchanging(const struct python_sample *sample, unsigned activities, bool has_gpu)
{
    return (activities & ACTIVITY_COLLECTIVE) || (!has_gpu && (activities & ACTIVITY_BACKWARD) &&
                                                  python_sample_state(sample) == WAIT_THREAD);
}

double python_communication_share(const struct evidence *evidence, uint32_t task, int64_t from_ns,
                                  int64_t to_ns)
{
    struct python_filter filter = {from_ns, to_ns, .only_main_thread = true};
    int64_t seen_ns = 0, exchanging_ns = 0;
    bool has_gpu = run_find_track(evidence->run, TRACK_GPU, 0) != NO_ID;
    size_t count;
    const struct python_sample *samples = python_task_samples(evidence->run, &task, &count);

    for (size_t i = 0; i < count; i++) {
        int64_t ns = python_filtered_ns(evidence->python->meanings, &filter, &samples[i]);

        seen_ns = known_sum(seen_ns, ns);
        if (is_exchanging(&samples[i], evidence->python->meanings[samples[i].stack].activities,
                          has_gpu))
            exchanging_ns = known_sum(exchanging_ns, ns);
    }
    return seen_ns > (to_ns - from_ns) / 2 ? (double)exchanging_ns / (double)seen_ns : NAN;
}

/* Whether no other rank could have ended it. */
static bool is_own_wait(const struct thread_wait *wait)
{
    enum cause cause = cause_of_wait(wait);

    return (wait->flags & WAIT_OF_PROCESS) &&
           (cause == CAUSE_SLEEP || cause == CAUSE_DISK || cause == CAUSE_TERMINAL ||
            cause == CAUSE_SERVICE || wait->kind == WAIT_FILE_LOCK || wait->kind == WAIT_STOPPED);
}

void flag_own_waits(const struct run *run, uint32_t task, bool *flags, size_t count)
{
    size_t wait_count, cell = 0;
    const struct thread_wait *waits = run_task_waits(run, task, &wait_count);

    memset(flags, 0, count * sizeof(*flags));
    for (size_t i = 0; i < wait_count; i++) {
        while (cell < count && cell_start_ns(run, cell + 1, count) <= waits[i].start_ns)
            cell++;
        for (size_t k = cell;
             is_own_wait(&waits[i]) && k < count && cell_start_ns(run, k, count) < waits[i].end_ns;
             k++)
            flags[k] = true;
    }
}
