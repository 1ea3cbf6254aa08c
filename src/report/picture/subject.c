/* Works out what the options mean for a run: its span, its tasks, and the names to mark. */
#include <string.h>

#include "analyze/figures/boot_end.h"
#include "analyze/series/track_label.h"
#include "analyze/tasks/harmless.h"
#include "base/text.h"
#include "report/picture/bars.h"

#define PINNED_A_FINDING 2

static void warn(const struct subject *subject, const char *format, ...) PRINTF_LIKE(2, 3);

static void warn(const struct subject *subject, const char *format, ...)
{
    struct buffer sentence = {0};
    va_list args;

    va_start(args, format);
    buffer_vprintf(&sentence, format, args);
    va_end(args);
    if (subject->options->warn)
        subject->options->warn(buffer_text(&sentence), subject->options->context);
    buffer_free(&sentence);
}

/* Whether `name` is the whole list, or one of the names between its commas. */
static bool is_listed(const char *list, const char *name)
{
    size_t length = name ? strlen(name) : 0;

    for (const char *at = list; length > 0 && at; at = strchr(at, ',')) {
        at += at != list || *at == ',';
        if (strncmp(at, name, length) == 0 && (at[length] == ',' || at[length] == '\0'))
            return true;
    }
    return false;
}

static const char *listed_name(const char *list, const struct task *task)
{
    const char *names[] = {task->name, text_base_name(task->name), task->category, task->group,
                           task->argv_size > 0 ? text_base_name(task->argv) : NULL};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (is_listed(list, names[i]))
            return names[i];
    return NULL;
}

/* The first task, phase or mark that the list names. Without one, the name is NULL. */
static struct annotation find_first(const struct run *run, const char *list, uint32_t *task_id)
{
    struct annotation first = {NULL, INT64_MAX};

    *task_id = NO_ID;
    for (uint32_t id = 0; id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        const char *name = task->start_ns < first.time_ns ? listed_name(list, task) : NULL;
        if (name) {
            first = (struct annotation){name, task->start_ns};
            *task_id = id;
        }
    }
    ARRAY_EACH(mark, &run->marks)
        if (!first.name && is_listed(list, mark->name))
            first = (struct annotation){mark->name, mark->time_ns};
    return first;
}

/* A task whose name begins with the text, as `gdm-binary` does with `gdm`; or NULL. */
static const char *similar_name(const struct run *run, const char *text)
{
    ARRAY_EACH(task, &run->tasks)
        if (*text && text_starts_with(task->name, text))
            return task->name;
    return NULL;
}

/* Marks the first that the list names, and gives its time, or UNKNOWN after a warning. */
static int annotate(struct subject *subject, const char *option, const char *list, int64_t *time_ns)
{
    uint32_t task;
    struct annotation first = find_first(subject->run, list, &task);

    *time_ns = UNKNOWN;
    if (!first.name) {
        const char *similar = similar_name(subject->run, list);

        warn(subject, "%s: no task, phase or mark is named '%s'%s%s", option, list,
             similar ? "; try " : "", similar ? similar : "");
        return 0;
    }
    *time_ns = MAX(first.time_ns, subject->start_ns);

    ARRAY_EACH(earlier, &subject->annotations)
        if (earlier->name == first.name && earlier->time_ns == first.time_ns)
            return 0;
    return ARRAY_PUSH(&subject->annotations, first) &&
                   (task == NO_ID || ARRAY_PUSH(&subject->pinned, task))
               ? 0
               : -ENOMEM;
}

static int crop(struct subject *subject, const char *list)
{
    int64_t after_ns, idle_ns = UNKNOWN;
    int rc = annotate(subject, "--crop-after", list, &after_ns);

    if (rc < 0 || !known(after_ns))
        return rc;
    rc = boot_end_find(subject->run, &subject->summary->timeline, after_ns, &idle_ns);
    if (rc == 0 && !known(idle_ns))
        warn(subject, "--crop-after: the run is never quiet for 3 s after '%s', so all is shown",
             list);
    if (rc < 0 || !known(idle_ns))
        return rc;
    subject->end_ns = idle_ns + BOOT_END_IDLE_NS;
    return ARRAY_PUSH(&subject->annotations, (struct annotation){"quiet", idle_ns}) ? 0 : -ENOMEM;
}

static int pin_findings(struct subject *subject)
{
    const finding_array *findings = &subject->summary->findings;
    uint32_t failure = subject->summary->failure;

    if (failure != NO_ID && !ARRAY_PUSH(&subject->pinned, failure))
        return -ENOMEM;
    for (size_t i = 0; i < MIN(findings->count, MOST_FINDINGS); i++)
        for (size_t j = 0; j < MIN(findings->items[i].tasks.count, PINNED_A_FINDING); j++)
            if (!ARRAY_PUSH(&subject->pinned, findings->items[i].tasks.ids[j]))
                return -ENOMEM;
    return 0;
}

static int list_tasks(struct subject *subject)
{
    const struct run *run = subject->run;
    bool cropped = subject->end_ns < subject->panels.end_ns;

    if (!ARRAY_RESERVE(&subject->tasks, run->tasks.count))
        return -ENOMEM;
    for (uint32_t id = 0; id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        if (cropped && task->start_ns > subject->end_ns)
            subject->too_late_count++;
        else if (task_duration_ns(task) < subject->options->min_duration_ns)
            subject->too_short_count++;
        else
            subject->tasks.items[subject->tasks.count++] = id;
    }
    return tasks_sort(run, subject->tasks.items, subject->tasks.count);
}

int subject_prepare(struct subject *subject, struct error *err)
{
    const struct picture_options *options = subject->options;
    int64_t time_ns;
    int rc = summary_build(subject->run, &subject->summary, err);

    if (rc < 0)
        return rc;
    rc = panels_build(subject->run, &subject->panels);
    subject->start_ns = subject->panels.start_ns;
    subject->end_ns = subject->panels.end_ns;
    subject->many_hosts = run_has_many_hosts(subject->run);
    if (rc == 0 && options->crop_after)
        rc = crop(subject, options->crop_after);
    for (size_t i = 0; i < options->annotate_count && rc == 0; i++)
        rc = annotate(subject, "--annotate", options->annotate[i], &time_ns);
    subject->harmless = harmless_failures(&subject->summary->steps, subject->summary->failure);
    if (rc < 0 || !subject->harmless || pin_findings(subject) < 0 || list_tasks(subject) < 0 ||
        bars_choose_colours(subject) < 0)
        return error_no_memory(err);
    if (options->split > 1 && (uint64_t)options->split > subject->tasks.count)
        warn(subject, "--split: there are only %zu tasks to share, so there are fewer pictures",
             subject->tasks.count);
    return 0;
}

void subject_release(struct subject *subject)
{
    summary_free(subject->summary);
    panels_free(&subject->panels);
    ARRAY_FREE(&subject->annotations);
    ARRAY_FREE(&subject->pinned);
    free(subject->harmless);
    ARRAY_FREE(&subject->tasks);
}
