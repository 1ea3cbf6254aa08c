#include "same_runs.h"

#include <string.h>

#include "support.h"

/* Every field of the run, as text. */
static char *describe(const struct run *run)
{
    struct buffer out = {0};
#define TEXT(text) buffer_printf(&out, "[%s]", (text) ? (text) : "null")
#define NUMBERS(...)                                             \
    do {                                                         \
        int64_t numbers[] = {__VA_ARGS__};                       \
        for (size_t i = 0; i < COUNT_OF(numbers); i++)           \
            buffer_printf(&out, "%lld,", (long long)numbers[i]); \
    } while (0)

    for (size_t n = 0; n <= run->tree_outcomes.count; n++) {
        const struct outcome *o = n ? &run->tree_outcomes.items[n - 1] : &run->outcome;
        NUMBERS(o->track, o->flags, o->start_ns, o->end_ns, o->wall_clock_ns, o->exit_code,
                o->signal, o->cpu_ns, o->read_bytes, o->write_bytes, o->peak_memory_bytes,
                o->peak_memory_time_ns, o->recorder_cpu_ns);
    }
    ARRAY_EACH(t, &run->tracks) {
        NUMBERS(t->kind, t->parent, t->task, t->number);
        TEXT(t->name);
    }
    ARRAY_EACH(t, &run->tasks) {
        NUMBERS(t->start_ns, t->end_ns, t->cpu_ns, t->peak_rss_bytes, t->read_bytes, t->write_bytes,
                t->pid, t->parent, t->track, t->exit_code, t->signal, t->kind, t->flags,
                task_short_children_cpu_ns(t));
        TEXT(t->name), TEXT(t->group), TEXT(t->category);
        for (size_t at = 0; at < t->argv_size; at += strlen(t->argv + at) + 1)
            buffer_printf(&out, "<%s>", t->argv + at);
    }
    ARRAY_EACH(s, &run->series) {
        struct readings_cursor cursor = readings_begin(&s->readings);
        NUMBERS(s->about.track, s->about.metric, s->about.flags, s->about.unit, s->about.kind);
        TEXT(s->about.name);
        for (struct point point; readings_next(&cursor, &point);)
            buffer_printf(&out, "%lld=%a,", (long long)point.time_ns, point.value);
    }
    ARRAY_EACH(f, &run->frames)
        TEXT(f->function), TEXT(f->module);
    ARRAY_EACH(s, &run->stacks)
        NUMBERS(s->caller, s->frame);
    ARRAY_EACH(e, &run->events)
        TEXT(e->name), TEXT(e->unit);
    ARRAY_EACH(s, &run->stack_samples) {
        NUMBERS(s->time_ns, s->count, s->weight, s->stack, s->event, s->task);
        TEXT(s->program);
    }
    ARRAY_EACH(w, &run->waits)
        NUMBERS(w->task, w->other_task, w->kind, w->start_ns, w->end_ns, w->wakeups);
    ARRAY_EACH(e, &run->edges)
        NUMBERS(e->before, e->after);
    ARRAY_EACH(s, &run->python_samples)
        NUMBERS(s->task, s->stack, s->start_ns, s->end_ns, s->cpu_ns, s->memory_bytes);
    ARRAY_EACH(m, &run->marks) {
        NUMBERS(m->kind, m->time_ns, m->track);
        TEXT(m->name);
    }
    ARRAY_EACH(g, &run->gaps) {
        NUMBERS(g->track, g->start_ns, g->end_ns, g->lost_count);
        TEXT(g->reason);
    }
    ARRAY_EACH(f, &run->facts) {
        NUMBERS(f->track);
        TEXT(f->key), TEXT(f->value);
    }
    ARRAY_EACH(w, &run->warnings)
        TEXT(*w);
    return buffer_take(&out);
}

void assert_same_content(const struct run *a, const struct run *b)
{
    char *first = describe(a), *second = describe(b);
    size_t same = 0;

    while (first[same] && first[same] == second[same])
        same++;
    if (first[same] != second[same])
        fail_msg("one run has %.80s where the other has %.80s", first + same, second + same);
    free(first);
    free(second);
}
