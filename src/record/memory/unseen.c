#include "record/memory/unseen.h"

#include <sys/resource.h>
#include <unistd.h>

static int64_t faults_of_reaped_children(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_CHILDREN, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

void unseen_init(struct unseen *unseen, struct tree *tree)
{
    bool reaps = tree_proc_is_real(tree) && tree_session(tree)->options->target == RECORD_COMMAND;

    *unseen =
        (struct unseen){tree, sysconf(_SC_PAGESIZE), reaps ? faults_of_reaped_children() : UNKNOWN};
}

int64_t unseen_count_faults(struct unseen *unseen, const struct process *process,
                            struct process_memory *state, const struct proc_stat *stat)
{
    const struct session *session = tree_session(unseen->tree);
    bool ran_before = !state->was_read && process->start_ns < session->start_ns &&
                      session->options->target != RECORD_COMMAND;
    int64_t faults = ran_before ? 0 : MAX(stat->faults - state->faults, 0);

    if (!ran_before)
        state->unseen_faults += MAX(stat->reaped_faults - state->reaped_faults, 0);
    state->faults = MAX(state->faults, stat->faults);
    state->reaped_faults = MAX(state->reaped_faults, stat->reaped_faults);
    state->was_read = true;
    return faults * unseen->page_bytes;
}

void unseen_credit_parent(struct unseen *unseen, const struct process *process)
{
    struct process_memory *state = process_memory_of(process);
    struct process_memory *parent = process->parent ? process_memory_ensure(process->parent) : NULL;

    unseen->recorder_may_reap |= !parent;
    if (!state)
        return;
    int64_t seen = state->faults + state->reaped_faults - state->unseen_faults;
    *(parent ? &parent->unseen_faults : &unseen->recorder_faults) -= seen - state->credited_faults;
    state->credited_faults = seen;
}

void unseen_note_worker(struct unseen *unseen, const struct process *process,
                        int64_t copyable_bytes)
{
    if (unseen->worker_count++ == 0)
        unseen->first_end_ns = known_or(process->end_ns, clock_now_ns());
    if (process->start_ns < unseen->first_end_ns) {
        unseen->concurrent_count++;
        unseen->copyable_bytes += copyable_bytes;
    }
}

/* A negative count waits for the zombie to be reaped. */
static void collect_count(struct unseen *unseen, int64_t *faults)
{
    unseen->faults += MAX(*faults, 0);
    *faults = MIN(*faults, 0);
}

void unseen_collect(struct unseen *unseen, struct process_memory *state)
{
    /* Once a process has been credited, its own parent's count will have all the rest. */
    if (state->credited_faults != 0)
        return;
    unseen->has_large_parent |=
        state->unseen_faults > 0 && state->footprint.anonymous_bytes >= SMALL_BYTES;
    collect_count(unseen, &state->unseen_faults);
}

struct unseen_bytes unseen_take(struct unseen *unseen)
{
    if (known(unseen->reaped_faults) &&
        (unseen->recorder_may_reap || known(tree_session(unseen->tree)->end_ns))) {
        int64_t faults = faults_of_reaped_children();

        unseen->recorder_faults += faults - unseen->reaped_faults;
        unseen->reaped_faults = faults;
        collect_count(unseen, &unseen->recorder_faults);
    }
    int64_t faulted_bytes = unseen->faults * unseen->page_bytes;
    /* One fault can bring in a huge page, or many of a file, which only the marks then show. */
    struct unseen_bytes bytes = {MAX(faulted_bytes, unseen->high_water_bytes),
                                 .may_be_workers = unseen->has_large_parent};

    if (unseen->worker_count > 0)
        bytes.workers = MIN(faulted_bytes / unseen->worker_count * unseen->concurrent_count,
                            unseen->copyable_bytes);
    *unseen = (struct unseen){unseen->tree, unseen->page_bytes, unseen->reaped_faults,
                              unseen->recorder_faults, unseen->recorder_faults < 0};
    return bytes;
}
