/* Says what each thing in a run is, in terms that another run shares, and what it cost. */
#include <string.h>

#include "analyze/compare/names.h"
#include "analyze/compare/parts.h"
#include "analyze/figures/profile.h"

enum {
    MAX_ANCESTORS = 8 /* whose pids are looked for in a process's arguments */
};

struct collector {
    struct comparison *comparison;
    const struct summary *summary;
    const struct run *run;
    const char *folder; /* in which the run's command started, or NULL */
    struct buffer key, text, scratch;
};

static uint32_t named_item(struct collector *collector, enum contributor_kind kind,
                           const char *name)
{
    bool is_new;
    uint32_t item = costs_item(collector->comparison, kind, name, strlen(name), &is_new);

    if (is_new) {
        buffer_puts(&collector->text, name);
        costs_describe(collector->comparison, item,
                       comparison_keep(collector->comparison, &collector->text), NULL, NO_ID);
    }
    return item;
}

/* The item for the collector's key, which is emptied. Each level of looseness has its own keys. */
static uint32_t keyed_item(struct collector *collector, enum contributor_kind kind, char level,
                           bool *is_new)
{
    buffer_putc(&collector->key, level);
    collector->comparison->failed |= collector->key.failed;
    uint32_t item = costs_item(collector->comparison, kind, buffer_text(&collector->key),
                               collector->key.size, is_new);
    buffer_clear(&collector->key);
    return item;
}

/* A recipe, or with `step` such as ":do_compile" one of its tasks, that outlasts a new version. */
static uint32_t recipe_item(struct collector *collector, enum contributor_kind kind,
                            const char *folder, const char *step)
{
    struct comparison *comparison = collector->comparison;
    int length = (int)name_recipe_length(folder, strlen(folder));
    bool is_new, is_new_name;

    buffer_printf(&collector->key, "%s%s", folder, step);
    uint32_t item = keyed_item(collector, kind, 0, &is_new);
    if (!is_new)
        return item;
    buffer_printf(&collector->key, "%.*s%s", length, folder, step);
    uint32_t any_version = keyed_item(collector, kind, 1, &is_new_name);

    buffer_printf(&collector->text, "%.*s%s", length, folder, step);
    const char *name = comparison_keep(comparison, &collector->text);
    buffer_puts(&collector->text, folder + length + (folder[length] == '-'));
    if (is_new_name)
        costs_describe(comparison, any_version, name, NULL, NO_ID);
    costs_describe(comparison, item, name, comparison_keep(comparison, &collector->text),
                   any_version);
    return item;
}

/* A phase that is named by a line of output may hold figures that no other run repeats. */
static uint32_t phase_item(struct collector *collector, const char *name)
{
    struct comparison *comparison = collector->comparison;
    bool is_new;

    buffer_puts(&collector->key, name);
    uint32_t exact = keyed_item(collector, CONTRIBUTOR_PHASE, 0, &is_new);
    if (!is_new)
        return exact;
    name_append_unmeasured(&collector->key, name);
    buffer_puts(&collector->text, buffer_text(&collector->key));
    const char *loose_name = comparison_keep(comparison, &collector->text);
    uint32_t loose = keyed_item(collector, CONTRIBUTOR_PHASE, 1, &is_new);

    if (is_new)
        costs_describe(comparison, loose, loose_name, NULL, NO_ID);
    buffer_puts(&collector->text, name);
    costs_describe(comparison, exact, comparison_keep(comparison, &collector->text), NULL, loose);
    return exact;
}

static void append_command(struct collector *collector, struct buffer *out, const struct task *task)
{
    name_append_relative(out, task->name, strlen(task->name) + 1, collector->folder);
    if (task->argv)
        name_append_relative(out, task->argv, task->argv_size, collector->folder);
}

/* Appends the text in `scratch`, which is emptied, without what is particular to this run. */
static void append_steady(struct collector *collector, struct buffer *out, const struct task *task)
{
    int64_t pids[MAX_ANCESTORS];
    size_t count = 0;

    for (; task && count < MAX_ANCESTORS;
         task = task->parent == NO_ID ? NULL : &collector->run->tasks.items[task->parent])
        pids[count++] = task->pid;
    collector->comparison->failed |= collector->scratch.failed;
    name_append_steady(out, buffer_text(&collector->scratch), collector->scratch.size, pids, count);
    buffer_clear(&collector->scratch);
}

/* The loosest identity, which survives a change of flags: the program and its main argument. */
static uint32_t label_item(struct collector *collector, const struct task *task)
{
    struct task moved = *task;
    bool is_new;

    if (task->argv) {
        name_append_relative(&collector->text, task->argv, task->argv_size, collector->folder);
        moved.argv = collector->text.failed ? NULL : buffer_text(&collector->text);
        moved.argv_size = (uint32_t)collector->text.size;
    }
    task_label(&collector->scratch, &moved);
    buffer_clear(&collector->text);
    append_steady(collector, &collector->text, task);
    name_append_unnumbered(&collector->key, buffer_text(&collector->text));
    buffer_clear(&collector->text);
    buffer_puts(&collector->text, buffer_text(&collector->key));
    const char *name = comparison_keep(collector->comparison, &collector->text);
    uint32_t item = keyed_item(collector, CONTRIBUTOR_TASK, 4, &is_new);
    if (is_new)
        costs_describe(collector->comparison, item, name, NULL, NO_ID);
    return item;
}

/* A task is its exact command; failing that, its command without temporary names; or its label. */
static uint32_t command_item(struct collector *collector, uint32_t id)
{
    struct comparison *comparison = collector->comparison;
    const struct task *task = &collector->run->tasks.items[id];
    bool is_new;

    append_command(collector, &collector->key, task);
    uint32_t exact = keyed_item(collector, CONTRIBUTOR_TASK, 2, &is_new);
    if (!is_new)
        return exact;
    append_command(collector, &collector->scratch, task);
    append_steady(collector, &collector->key, task);
    uint32_t steady = keyed_item(collector, CONTRIBUTOR_TASK, 3, &is_new);

    labels_append(collector->summary->labels, &collector->scratch, id);
    buffer_puts(&collector->text, buffer_text(&collector->scratch));
    const char *name = comparison_keep(comparison, &collector->text);
    append_steady(collector, &collector->text, task);
    const char *steady_name = comparison_keep(comparison, &collector->text);
    if (is_new)
        costs_describe(comparison, steady, steady_name, NULL, label_item(collector, task));
    costs_describe(comparison, exact, name, NULL, steady);
    return exact;
}

struct child {
    uint32_t parent;
    int64_t start_ns, end_ns;
};

static int by_parent_and_start(const void *a, const void *b)
{
    const struct child *left = a, *right = b;

    return left->parent != right->parent ? COMPARE(left->parent, right->parent)
                                         : COMPARE(left->start_ns, right->start_ns);
}

/*
 * For each task, the time in which a child of it ran. Without taking that away, every shell and
 * make above a slow command would be blamed for it too. NULL if memory ran out.
 */
static int64_t *time_under_children(const struct run *run)
{
    int64_t *covered_ns = calloc(run->tasks.count + 1, sizeof(*covered_ns)), reached_ns = 0;
    ARRAY(struct child) children = {0};

    if (!covered_ns || !ARRAY_RESERVE(&children, run->tasks.count)) {
        free(covered_ns);
        return NULL;
    }
    ARRAY_EACH(task, &run->tasks)
        if (task->parent != NO_ID && !task_is_on_gpu(task) && !(task->flags & TASK_NOT_WORK))
            children.items[children.count++] =
                (struct child){task->parent, task->start_ns, task->end_ns};
    ARRAY_SORT(&children, by_parent_and_start);
    ARRAY_EACH(child, &children) {
        if (child == children.items || child[-1].parent != child->parent)
            reached_ns = run->outcome.start_ns;
        covered_ns[child->parent] +=
            task_overlap_ns(&run->tasks.items[child->parent], MAX(reached_ns, child->start_ns),
                            MIN(child->end_ns, run->outcome.end_ns));
        reached_ns = MAX(reached_ns, child->end_ns);
    }
    ARRAY_FREE(&children);
    return covered_ns;
}

static double peak_gpu_memory(const struct run *run, uint32_t task)
{
    const struct run_series *series = run_series(run, run_task_track(run, task), METRIC_GPU_MEMORY);
    double peak = NAN;

    if (!series)
        return peak;
    struct readings_cursor cursor = readings_begin(&series->readings);
    for (struct point point; readings_next(&cursor, &point);)
        peak = fmax(peak, point.value);
    return peak;
}

static void collect_task(struct collector *collector, uint32_t id, int64_t own_ns)
{
    struct comparison *comparison = collector->comparison;
    const struct task *task = &collector->run->tasks.items[id];
    size_t group_length = task->group ? strlen(task->group) : 0;
    struct amounts amounts = amounts_unknown();

    amounts.of[MEASURE_WALL] = (double)own_ns;
    if (task_is_on_gpu(task)) {
        costs_add(comparison, named_item(collector, CONTRIBUTOR_KERNEL, task->name), &amounts);
        return;
    }
    amounts.of[MEASURE_CPU] = known_to_double(task_cpu_in_run(collector->run, id));
    amounts.of[MEASURE_MEMORY] = known_to_double(task->peak_rss_bytes);
    amounts.of[MEASURE_READ] = known_to_double(task->read_bytes);
    amounts.of[MEASURE_WRITE] = known_to_double(task->write_bytes);
    amounts.of[MEASURE_GPU_MEMORY] = peak_gpu_memory(collector->run, id);
    amounts.of[MEASURE_TASKS] = 1;

    if (task->kind == TASK_PROCESS)
        costs_add(comparison, named_item(collector, CONTRIBUTOR_PROGRAM, task->name), &amounts);
    else if (task->category)
        costs_add(comparison, named_item(collector, CONTRIBUTOR_CATEGORY, task->category),
                  &amounts);
    if (task->kind == TASK_BUILD_STEP && group_length > 0 &&
        strncmp(task->name, task->group, group_length) == 0 && task->name[group_length] == ':') {
        const char *step = task->name + group_length;

        costs_add(comparison, recipe_item(collector, CONTRIBUTOR_RECIPE, task->group, ""),
                  &amounts);
        costs_add(comparison, recipe_item(collector, CONTRIBUTOR_TASK, task->group, step),
                  &amounts);
    } else {
        costs_add(comparison, command_item(collector, id), &amounts);
    }
}

static void collect_tasks(struct collector *collector)
{
    const struct run *run = collector->run;
    int64_t *covered_ns = time_under_children(run);

    collector->comparison->failed |= !covered_ns;
    for (uint32_t id = 0; covered_ns && id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        /* A process that was joined in mid-life is not charged for its age. */
        int64_t within_ns = task_overlap_ns(task, run->outcome.start_ns, run->outcome.end_ns);

        if (!(task->flags & TASK_NOT_WORK))
            collect_task(collector, id, within_ns - covered_ns[id]);
    }
    free(covered_ns);
}

static void collect_phases(struct collector *collector)
{
    ARRAY_EACH(phase, &collector->summary->phases) {
        struct amounts amounts = amounts_unknown();

        amounts.of[MEASURE_WALL] = (double)(phase->end_ns - phase->start_ns);
        amounts.of[MEASURE_CPU] = known_to_double(phase->cpu_ns);
        amounts.of[MEASURE_MEMORY] = known_to_double(phase->peak_memory_bytes);
        costs_add(collector->comparison, phase_item(collector, phase->name), &amounts);
    }
}

/* The measure that the profile's weights are in; MEASURE_SAMPLES if they are mere counts. */
static enum measure weight_measure(const struct run *run)
{
    if (!profile_has_unit(run, "nanoseconds"))
        return profile_has_unit(run, "bytes") ? MEASURE_PROFILE_BYTES : MEASURE_SAMPLES;
    const char *event = run->events.items[0].name;

    return strstr(event, "wall") || strcmp(event, "delay") == 0 ? MEASURE_WALL : MEASURE_CPU;
}

static void collect_functions(struct collector *collector, struct amounts *totals)
{
    const struct profile *profile = &collector->summary->profile;
    struct buffer *name = &collector->scratch;

    if (collector->run->stack_samples.count == 0)
        return;
    enum measure measure = weight_measure(collector->run);

    ARRAY_EACH(function, &profile->functions) {
        struct amounts amounts = amounts_unknown();

        amounts.of[measure] = (double)function->self.weight;
        amounts.of[MEASURE_SAMPLES] =
            known_to_double(profile_count(function->self, profile->total));
        buffer_clear(name);
        hottest_append_name(name, function->name, function->module);
        /* A function that has moved in its file is still the same. */
        const char *line = strrchr(buffer_text(name), ':');
        if (line && (size_t)(line - name->data) > strlen(function->name))
            name->size = (size_t)(line - name->data);
        costs_add(collector->comparison,
                  named_item(collector, CONTRIBUTOR_FUNCTION, buffer_text(name)), &amounts);
    }
    /* A profile that comes alone is all that is known of its run. */
    if (isnan(totals->of[measure]))
        totals->of[measure] = (double)profile->total.weight;
    totals->of[MEASURE_SAMPLES] = known_to_double(profile_count(profile->total, profile->total));
}

void causes_collect(struct comparison *comparison, const struct summary *summary,
                    struct amounts *totals)
{
    struct collector collector = {comparison, summary, summary->run,
                                  run_fact(summary->run, NO_ID, FACT_DIRECTORY)};

    collect_tasks(&collector);
    collect_phases(&collector);
    collect_functions(&collector, totals);
    buffer_free(&collector.key);
    buffer_free(&collector.text);
    buffer_free(&collector.scratch);
}
