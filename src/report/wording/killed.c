/* The sentence of `killed`. */
#include <inttypes.h>
#include <signal.h>

#include "analyze/tasks/signals.h"
#include "report/wording/sentences.h"

static void say_aftermath(struct buffer *text, const struct run *run, const struct task *task)
{
    const struct task *parent = task->parent == NO_ID ? NULL : &run->tasks.items[task->parent];
    const char *survivor = NULL;

    if (parent && run->outcome.exit_code == 0 && run->outcome.signal <= 0)
        survivor = "the command";
    else if (parent && parent->exit_code == 0)
        survivor = "its parent";
    if (survivor && signal_is_request(task->signal))
        buffer_printf(text, "; %s exited 0, so that may have been intended", survivor);
    else if (survivor)
        buffer_printf(text, ", yet %s exited 0", survivor);
    buffer_putc(text, '.');
}

void word_killed(struct buffer *text, struct buffer *advice, const struct summary *summary,
                 const struct finding *finding)
{
    const struct task *task = &summary->run->tasks.items[finding_task(finding)];

    say_task(text, summary, finding_task(finding));
    if (finding->step_count > 1)
        buffer_printf(text, " and %s more like it were", units_count(finding->step_count - 1).text);
    else if (known(task->pid))
        buffer_printf(text, " (pid %" PRId64 ") was", task->pid);
    else
        buffer_puts(text, " was");
    if (task->flags & TASK_OOM_KILLED)
        buffer_puts(text, " killed by the kernel for lack of memory (OOM)");
    else
        buffer_printf(text, " killed by %s", signal_name(task->signal).text);
    buffer_printf(text, "%s at %s", finding->step_count > 1 ? ", the first" : "",
                  units_duration(task->end_ns).text);
    if (task->signal == SIGKILL && task->peak_rss_bytes >= 64 * MIB)
        buffer_printf(text, " after holding %s", units_bytes((double)task->peak_rss_bytes).text);
    say_aftermath(text, summary->run, task);
    if (task->flags & TASK_OOM_KILLED)
        buffer_puts(advice, "Give the run more memory, or run fewer jobs at once.");
    else if (task->signal == SIGKILL || signal_is_request(task->signal))
        buffer_puts(advice, "If that was not intended, look for who sent the signal: a user, a "
                            "time limit or a scheduler.");
    else
        buffer_puts(advice, "Run that command by itself, under a debugger, to see why it crashed.");
}
