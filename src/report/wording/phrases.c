#include "report/wording/phrases.h"

#include <inttypes.h>
#include <string.h>

enum {
    OUTSIDER_BYTES = 48 /* of a command, after which the rest of its words are left out */
};

void say_length(struct buffer *text, const struct summary *summary, int64_t length_ns)
{
    double share = (double)length_ns / (double)MAX(summary->totals.duration_ns, 1);

    buffer_printf(text, "%s (%.0f%% of the %s)", units_duration(length_ns).text,
                  100 * fmin(share, 1), run_is_cropped(summary->run) ? "window" : "run");
}

void say_rank(struct buffer *text, const struct run *run, uint32_t track)
{
    uint32_t tree = run_enclosing_track(run, track, TRACK_TREE);

    if (run->tree_outcomes.count > 1 && tree != NO_ID && known(run->tracks.items[tree].number))
        buffer_printf(text, " on rank %" PRId64, run->tracks.items[tree].number);
}

static void append_steps(struct buffer *text, const struct summary *summary, uint32_t id,
                         int64_t count, const char *quote)
{
    const struct task *task = &summary->run->tasks.items[id];

    if (count > 1)
        buffer_printf(text, "%s %s", units_count(count).text,
                      task->kind == TASK_BUILD_STEP ? ""
                      : task->flags & TASK_FORKED   ? "forks of "
                                                    : "runs of ");
    buffer_puts(text, quote);
    if (count > 1)
        steps_append_like_name(&summary->steps, text, id);
    else
        labels_append(summary->labels, text, id);
    buffer_puts(text, quote);
    if (count > 1 && task->kind == TASK_BUILD_STEP)
        buffer_puts(text, " steps");
    say_rank(text, summary->run, task->track);
}

void say_task(struct buffer *text, const struct summary *summary, uint32_t task)
{
    append_steps(text, summary, task, 1, "`");
}

void say_steps(struct buffer *text, const struct summary *summary, uint32_t task, int64_t count)
{
    append_steps(text, summary, task, count, "`");
}

void say_subject(struct buffer *text, const struct summary *summary, const struct finding *finding)
{
    say_steps(text, summary, finding_task(finding), finding->step_count);
}

void say_gpu(struct buffer *text, const struct summary *summary, const struct gpu_totals *gpu)
{
    const gpu_totals_array *gpus = &summary->gpus;

    buffer_puts(text, "GPU");
    if (known(gpu->index))
        buffer_printf(text, " %" PRId64, gpu->index);
    if (gpu->host && gpus->items[0].host != gpus->items[gpus->count - 1].host)
        buffer_printf(text, " of %s", gpu->host);
    say_rank(text, summary->run, gpu->track);
}

static void say_outsider(struct buffer *text, const struct thread_wait *wait)
{
    const char *command = wait->outsider;

    if (!command) {
        buffer_printf(text, "pid %d (outside the run)", wait->outsider_pid);
        return;
    }
    size_t size = strlen(command), kept = size > OUTSIDER_BYTES ? OUTSIDER_BYTES : 0;
    while (kept > 0 && command[kept] != ' ')
        kept--;
    buffer_printf(text, "`%.*s%s` (", (int)(kept ? kept : size), command, kept ? " ..." : "");
    if (wait->outsider_pid)
        buffer_printf(text, "pid %d, ", wait->outsider_pid);
    buffer_puts(text, "outside the run)");
}

bool say_other_party(struct buffer *text, const struct summary *summary,
                     const struct thread_wait *wait, const char *prefix)
{
    if (!wait || (wait->other_task == NO_ID && !wait->outsider && !wait->outsider_pid))
        return false;
    buffer_puts(text, prefix);
    if (wait->other_task == NO_ID) {
        say_outsider(text, wait);
        return true;
    }
    const struct task *tasks = summary->run->tasks.items, *other = &tasks[wait->other_task];
    say_task(text, summary, wait->other_task);
    if (other->name == tasks[wait->task].name && known(other->pid))
        buffer_printf(text, " (pid %" PRId64 ")", other->pid);
    return true;
}

void say_waiting_stage(struct buffer *text, const struct summary *summary, uint32_t stage)
{
    if (stage == NO_ID)
        return;
    buffer_puts(text, ", while ");
    say_task(text, summary, stage);
    buffer_puts(text, " waited for it at a pipe");
}

const char *cause_activity(enum cause cause)
{
    static const char *const activities[CAUSE_COUNT] = {
        [CAUSE_CPU] = "computing",
        [CAUSE_CPU_WAIT] = "waiting for a core",
        [CAUSE_GPU] = "on the GPU",
        [CAUSE_DISK] = "waiting for the disk",
        [CAUSE_NETWORK] = "waiting for the network",
        [CAUSE_SERVICE] = "waiting for a local service",
        [CAUSE_PIPE] = "waiting at a pipe",
        [CAUSE_LOCK] = "waiting for a lock",
        [CAUSE_SLEEP] = "sleeping",
        [CAUSE_TERMINAL] = "waiting for the terminal",
        [CAUSE_OTHER] = "in other waits",
        [CAUSE_UNKNOWN] = "unknown",
    };

    return activities[cause];
}

const char *cause_in_legend(const struct summary *summary, enum cause cause)
{
    return cause == CAUSE_CPU && summary->path.by_cause_ns[CAUSE_GPU] > 0 ? "on the CPU"
                                                                          : cause_activity(cause);
}

int64_t advised_cores(const struct summary *summary)
{
    return (int64_t)fmin(fmax(round(scaling_own_cores(&summary->timeline)), 2), 1 << 16);
}

void say_part_name(struct buffer *text, const struct summary *summary, const struct path_part *part)
{
    if (part->tasks.count == 0)
        buffer_puts(text, "(between tasks)");
    else
        append_steps(text, summary, part->tasks.ids[0], part->step_count, "");
}

void say_wait_object(struct buffer *text, const struct summary *summary,
                     const struct thread_wait *wait)
{
    if (wait && (wait->on || wait->outsider))
        buffer_puts(text, wait->on ? wait->on : wait->outsider);
    else if (wait && wait->other_task != NO_ID)
        labels_append(summary->labels, text, wait->other_task);
}
