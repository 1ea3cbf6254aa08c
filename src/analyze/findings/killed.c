/* `killed`: processes that died by a signal, in one finding for each program and cause. */
#include <inttypes.h>
#include <signal.h>

#include "analyze/findings/rules.h"
#include "analyze/tasks/signals.h"

enum {
    MOST_FINDINGS = 8
};

struct deaths {
    struct finding finding;
    int64_t count;
};

/* A request to stop, which is often how a parent tidies up. */
static bool is_request(int signal)
{
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

static void say_aftermath(struct buffer *text, const struct run *run, const struct task *task)
{
    const struct task *parent = task->parent == NO_ID ? NULL : &run->tasks.items[task->parent];
    const char *survivor = NULL;

    if (parent && run->outcome.exit_code == 0 && run->outcome.signal <= 0)
        survivor = "the command";
    else if (parent && parent->exit_code == 0)
        survivor = "its parent";
    if (survivor && is_request(task->signal))
        buffer_printf(text, "; %s exited 0, so that may have been intended", survivor);
    else if (survivor)
        buffer_printf(text, ", yet %s exited 0", survivor);
    buffer_putc(text, '.');
}

static int report(const struct evidence *evidence, const struct deaths *deaths, finding_array *out)
{
    uint32_t id = deaths->finding.tasks.ids[0];
    const struct task *task = &evidence->run->tasks.items[id];
    struct buffer text = {0};

    say_task(&text, evidence, id);
    if (deaths->count > 1)
        buffer_printf(&text, " and %s more like it were", units_count(deaths->count - 1).text);
    else if (known(task->pid))
        buffer_printf(&text, " (pid %" PRId64 ") was", task->pid);
    else
        buffer_puts(&text, " was");
    if (task->flags & TASK_OOM_KILLED)
        buffer_puts(&text, " killed by the kernel for lack of memory (OOM)");
    else
        buffer_printf(&text, " killed by %s", signal_name(task->signal).text);
    buffer_printf(&text, "%s at %s", deaths->count > 1 ? ", the first" : "",
                  units_duration(task->end_ns).text);
    if (task->signal == SIGKILL && task->peak_rss_bytes >= 64 * MIB)
        buffer_printf(&text, " after holding %s", units_bytes((double)task->peak_rss_bytes).text);
    say_aftermath(&text, evidence->run, task);
    return findings_add(out, deaths->finding, &text);
}

static void add_death(struct deaths *deaths, const struct evidence *evidence, uint32_t id)
{
    const struct task *task = &evidence->run->tasks.items[id];
    struct finding *finding = &deaths->finding;

    if (deaths->count++ == 0)
        *finding = (struct finding){FINDING_KILLED, task->start_ns, task->end_ns};
    finding->start_ns = MIN(finding->start_ns, task->start_ns);
    finding->end_ns = MAX(finding->end_ns, task->end_ns);
    /* A crash puts the result of the whole run in doubt. */
    if (!is_request(task->signal) || task->parent == NO_ID)
        finding->cost_ns = evidence->totals->duration_ns;
    top_tasks_offer(&finding->tasks, id, -task->end_ns);
}

int find_killed(const struct evidence *evidence, finding_array *out)
{
    const struct run *run = evidence->run;
    ARRAY(struct deaths) groups = {0};
    struct map indices = {0};
    size_t first = out->count;
    int rc = 0;

    for (uint32_t id = 0; rc == 0 && id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        if (task->signal == 0 || task->signal == SIGPIPE)
            continue;
        uint64_t cause = task->flags & TASK_OOM_KILLED ? 0 : task->signal;
        const uint64_t *index =
            map_ensure(&indices, hash_number(map_pointer_key(task->name)) + cause, groups.count);
        if (index && (*index < groups.count || ARRAY_PUSH(&groups, (struct deaths){0})))
            add_death(&groups.items[*index], evidence, id);
        else
            rc = -ENOMEM;
    }
    for (size_t i = 0; rc == 0 && i < groups.count; i++)
        rc = report(evidence, &groups.items[i], out);
    ARRAY_FREE(&groups);
    map_free(&indices);
    return rc < 0 ? rc : keep_costliest(out, first, MOST_FINDINGS);
}
