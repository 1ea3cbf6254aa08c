#include "report/wording/opening.h"

#include "analyze/tasks/signals.h"
#include "base/clock.h"
#include "report/wording/finding.h"
#include "report/wording/profile.h"
#include "report/wording/sentences.h"
#include "report/wording/trace_time.h"

#define LEAST_NAMED_SHARE 0.03

enum {
    MOST_CAUSES = 4
};

const char *opening_label(enum opening_line line)
{
    static const char *const labels[OPENING_LINES] = {"Failed", "Time", "Hottest", "Cause", "Try"};

    return labels[line];
}

void opening_say_failure(struct buffer *text, const struct summary *summary)
{
    const struct task *tasks = summary->run->tasks.items, *task = &tasks[summary->failure];
    uint32_t command = summary->failure;

    while (tasks[command].parent != NO_ID)
        command = tasks[command].parent;
    say_task(text, summary, summary->failure);
    if (task->flags & TASK_OOM_KILLED)
        buffer_puts(text, " was killed for lack of memory");
    else if (task->signal)
        buffer_printf(text, " was killed by %s", signal_name(task->signal).text);
    else if (task->exit_code > 0)
        buffer_printf(text, " exited with status %d", task->exit_code);
    else
        buffer_puts(text, " failed");
    buffer_printf(text, ", %s in", units_duration(task->end_ns).text);
    if (command != summary->failure) {
        buffer_puts(text, ", which failed ");
        say_task(text, summary, command);
    }
    buffer_putc(text, '.');
}

static double share_of(const struct summary *summary, int64_t length_ns)
{
    return (double)length_ns / (double)summary->totals.duration_ns;
}

/* "92% computing, 5% waiting for the disk" */
static void say_causes(struct buffer *text, const struct summary *summary)
{
    struct top_tasks largest = {0}; /* by cause */

    for (uint32_t cause = 0; cause < CAUSE_COUNT; cause++)
        if (share_of(summary, summary->path.by_cause_ns[cause]) >= LEAST_NAMED_SHARE)
            top_tasks_offer(&largest, cause, summary->path.by_cause_ns[cause]);
    for (size_t i = 0; i < MIN(largest.count, MOST_CAUSES); i++)
        buffer_printf(text, "%s%.0f%% %s", i > 0 ? ", " : "",
                      100 * share_of(summary, largest.values[i]), cause_activity(largest.ids[i]));
    buffer_puts(text, ". ");
}

static void say_time(struct buffer *text, const struct summary *summary)
{
    const struct path_part *part = summary->waited_for.items;

    if (summary->waited_for.count == 0 || say_trace_time(text, summary))
        return;
    /* A build log or a trace tells which steps took the time, but little of why. */
    if (summary->totals.main_kind == TASK_PROCESS ||
        share_of(summary, summary->path.by_cause_ns[CAUSE_UNKNOWN]) < 0.5)
        say_causes(text, summary);
    if (part->tasks.count > 0 && summary->totals.task_count > 1) {
        buffer_printf(text, "The largest part of the %scritical path is ",
                      summary->path.is_inferred ? "inferred " : "");
        say_steps(text, summary, part->tasks.ids[0], part->step_count);
        buffer_printf(text, ", with %s. ", units_duration(part->duration_ns).text);
    }
    text->size -= text->size > 0;
}

/* With nothing amiss, a run that computes on one core can only be helped from inside. */
static void say_next_look(struct buffer *advice, const struct summary *summary)
{
    const struct path_part *part = summary->waited_for.items;

    if (summary->waited_for.count == 0 || part->cause != CAUSE_CPU || part->step_count != 1 ||
        part->duration_ns < NS_PER_S || share_of(summary, part->duration_ns) < 0.5 ||
        !run_fact(summary->run, NO_ID, FACT_CAPTURE) || summary->run->stack_samples.count > 0 ||
        summary->run->python_samples.count > 0)
        return;
    buffer_puts(advice, "Record with `--profile` to see which functions of ");
    say_task(advice, summary, part->tasks.ids[0]);
    buffer_puts(advice, " take the time.");
}

static const struct finding *leading_finding(const struct summary *summary)
{
    ARRAY_EACH(finding, &summary->findings) {
        if (!finding_matters(finding, summary->totals.duration_ns))
            break;
        /* The first line has said so already. */
        if (finding->kind != FINDING_KILLED || finding_task(finding) != summary->failure)
            return finding;
    }
    return NULL;
}

int opening_make(const struct summary *summary, struct opening *out)
{
    bool failed = false;

    *out = (struct opening){.finding = leading_finding(summary)};
    /* A command that failed by itself has its status in the heading. */
    if (summary->failure != NO_ID &&
        (summary->failure > 0 || summary->totals.main_kind != TASK_PROCESS))
        opening_say_failure(&out->lines[OPENING_FAILED], summary);
    say_time(&out->lines[OPENING_TIME], summary);
    say_hottest(&out->lines[OPENING_HOTTEST], summary);
    word_top_python_line(&out->lines[OPENING_TIME], &out->lines[OPENING_TRY], summary,
                         out->finding);
    if (out->finding) {
        struct finding_words words = {0};
        finding_words_make(&words, summary, out->finding);
        finding_say_saving(&words.advice, summary, out->finding);
        out->lines[OPENING_CAUSE] = words.text;
        out->lines[OPENING_TRY] = words.advice;
    } else if (summary->failure == NO_ID) {
        say_next_look(&out->lines[OPENING_TRY], summary);
    }
    for (size_t i = 0; i < OPENING_LINES; i++)
        failed |= out->lines[i].failed;
    return failed ? -ENOMEM : 0;
}

void opening_free(struct opening *opening)
{
    for (size_t i = 0; i < OPENING_LINES; i++)
        buffer_free(&opening->lines[i]);
}
