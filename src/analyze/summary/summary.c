#include "analyze/summary/summary.h"

#include <string.h>

#include "analyze/figures/jit.h"
#include "analyze/tasks/failure.h"
#include "base/text.h"
#include "base/units.h"
#include "base/workers.h"

/* A process that spent under a tenth of its life on a CPU while it had children. */
static bool only_waited(const struct task *task, int64_t children_ns)
{
    int64_t duration_ns = task_duration_ns(task);

    return task->kind == TASK_PROCESS && children_ns > duration_ns / 2 &&
           task->cpu_ns < duration_ns / 10;
}

static int rank_tasks(struct summary *summary)
{
    const struct run *run = summary->run;
    int64_t *children_ns = calloc(run->tasks.count + 1, sizeof(*children_ns));

    if (!children_ns)
        return -ENOMEM;
    ARRAY_EACH(task, &run->tasks)
        if (task->parent != NO_ID)
            children_ns[task->parent] =
                known_sum(children_ns[task->parent], task_duration_ns(task));
    for (uint32_t id = 0; id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        if (task->flags & TASK_NOT_WORK)
            continue;
        top_tasks_offer(&summary->top_cpu, id, task->cpu_ns);
        top_tasks_offer(&summary->top_memory, id, task->peak_rss_bytes);
        top_tasks_offer(&summary->top_duration, id, task_duration_ns(task));
        if (!only_waited(task, children_ns[id]))
            top_tasks_offer(&summary->slowest, id, task_duration_ns(task));
    }
    free(children_ns);
    return 0;
}

/* A failure that reached the top explains the run's own; one that a parent handled is routine. */
static int rank_failures(struct summary *summary)
{
    const struct run *run = summary->run;
    struct {
        bool reached_top, is_probe; /* a configure step expects its probes to fail */
    } *marks = calloc(run->tasks.count + 1, sizeof(*marks));
    struct top_tasks handled = {0};

    if (!marks)
        return -ENOMEM;
    for (uint32_t id = 0; id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        uint32_t parent = task->parent;
        marks[id].is_probe = parent != NO_ID &&
                             (marks[parent].is_probe || steps_configures(&summary->steps, parent));
        if (!task_failed(task))
            continue;
        marks[id].reached_top = parent == NO_ID || marks[parent].reached_top;
        if (marks[id].reached_top || !marks[id].is_probe)
            top_tasks_offer(marks[id].reached_top ? &summary->failed : &handled, id, -task->end_ns);
    }
    if (summary->failed.count == 0)
        summary->failed = handled;
    free(marks);
    return 0;
}

static int group_tasks(struct summary *summary)
{
    int rc = totals_by(summary->run, TASK_KEY_NAME, &summary->by_name);

    if (rc == 0)
        rc = totals_by(summary->run, TASK_KEY_GROUP, &summary->by_group);
    return rc < 0 ? rc : totals_by(summary->run, TASK_KEY_CATEGORY, &summary->by_category);
}

static int list_hosts(struct summary *summary)
{
    ARRAY_EACH(track, &summary->run->tracks)
        if (track->kind == TRACK_HOST && *track->name && !ARRAY_PUSH(&summary->hosts, track->name))
            return -ENOMEM;
    return 0;
}

static int by_host_and_rank(const void *a, const void *b)
{
    const struct rank_totals *left = a, *right = b;

    if (left->host != right->host)
        return strcmp(left->host ? left->host : "", right->host ? right->host : "");
    if (left->rank != right->rank)
        return COMPARE(left->rank, right->rank);
    return COMPARE(left->outcome.track, right->outcome.track);
}

static int list_ranks(struct summary *summary)
{
    const struct run *run = summary->run;
    struct map indices = {0};
    bool ok = true;

    ARRAY_EACH(outcome, &run->tree_outcomes) {
        uint32_t host = run_enclosing_track(run, outcome->track, TRACK_HOST);
        const struct track *tree = &run->tracks.items[outcome->track];
        const char *host_name = host == NO_ID ? "" : run->tracks.items[host].name;
        struct rank_totals rank = {*outcome, *host_name ? host_name : NULL,
                                   *tree->name ? tree->name : NULL, tree->number};

        summary->has_ranks |= known(rank.rank);
        ok = ok && map_put(&indices, outcome->track, summary->ranks.count) &&
             ARRAY_PUSH(&summary->ranks, rank);
    }
    for (size_t id = 0; ok && summary->ranks.count > 0 && id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        const uint64_t *index =
            map_find(&indices, run_enclosing_track(run, task->track, TRACK_TREE));
        if (index) {
            summary->ranks.items[*index].task_count++;
            summary->ranks.items[*index].failed_count += task_failed(task);
        }
    }
    map_free(&indices);
    ARRAY_SORT(&summary->ranks, by_host_and_rank);
    return ok ? 0 : -ENOMEM;
}

static bool warn(struct summary *summary, struct buffer *sentence)
{
    const char *copy = pool_add_text(&summary->texts, buffer_text(sentence));
    bool ok = copy && !sentence->failed && ARRAY_PUSH(&summary->warnings, copy);

    buffer_free(sentence);
    return ok;
}

struct gap_total {
    const char *reason;
    int64_t count, length_ns, lost_count;
};

static bool warn_of_gap(struct summary *summary, const struct gap_total *total)
{
    struct buffer text = {0};

    buffer_puts(&text, "Data is missing");
    if (total->length_ns > 0)
        buffer_printf(&text, " for %s", units_duration(total->length_ns).text);
    if (total->count > 1)
        buffer_printf(&text, " in %s gaps", units_count(total->count).text);
    if (total->lost_count > 0)
        buffer_printf(&text, " (%s lost)", units_count(total->lost_count).text);
    if (total->reason && *total->reason)
        buffer_printf(&text, ": %s", total->reason);
    if (!text_ends_with(buffer_text(&text), "."))
        buffer_putc(&text, '.');
    return warn(summary, &text);
}

/* One sentence for each reason. */
static bool warn_of_gaps(struct summary *summary)
{
    ARRAY(struct gap_total) totals = {0};
    struct map indices = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < summary->run->gaps.count; i++) {
        const struct gap *gap = &summary->run->gaps.items[i];
        const uint64_t *index = map_ensure(&indices, map_pointer_key(gap->reason), totals.count);
        ok = index &&
             (*index < totals.count || ARRAY_PUSH(&totals, (struct gap_total){gap->reason}));
        if (!ok)
            break;
        struct gap_total *total = &totals.items[*index];
        total->count++;
        if (known(gap->start_ns) && known(gap->end_ns))
            total->length_ns = known_sum(total->length_ns, gap->end_ns - gap->start_ns);
        total->lost_count = known_sum(total->lost_count, gap->lost_count);
    }
    ARRAY_EACH(total, &totals)
        ok = ok && warn_of_gap(summary, total);
    ARRAY_FREE(&totals);
    map_free(&indices);
    return ok;
}

static bool warn_of_plain_means(struct summary *summary)
{
    struct buffer text = {0};

    ARRAY_EACH(gpu, &summary->gpus) {
        if (gpu->mean_is_plain) {
            buffer_puts(&text, "GPU utilization has one reading or no times, so its mean is the "
                               "plain one, not weighted by time.");
            return warn(summary, &text);
        }
    }
    return true;
}

static bool warn_of_unnamed_code(struct summary *summary)
{
    struct buffer text = {0};

    jit_advise(&text, &summary->profile);
    return text.size == 0 || warn(summary, &text);
}

static int list_warnings(struct summary *summary)
{
    ARRAY_EACH(sentence, &summary->run->warnings)
        if (!ARRAY_PUSH(&summary->warnings, *sentence))
            return -ENOMEM;
    return warn_of_gaps(summary) && warn_of_plain_means(summary) && warn_of_unnamed_code(summary)
               ? 0
               : -ENOMEM;
}

struct building {
    const struct run *run;
    struct summary *summary;
    struct family family;
};

/* The path, and all that follows from it. */
static int explain(struct building *building)
{
    const struct run *run = building->run;
    struct summary *summary = building->summary;
    struct family *family = &building->family;
    struct subtrees subtrees = {0};
    struct path_sources sources = {run,    &summary->timeline, &summary->totals,  &summary->gpus,
                                   family, &summary->steps,    &summary->training};
    struct evidence evidence = {run,
                                &summary->timeline,
                                &summary->totals,
                                &summary->gpus,
                                family,
                                &summary->steps,
                                &summary->path,
                                &subtrees,
                                &summary->python,
                                &summary->training,
                                &summary->compiles};
    bool failed = path_find(&sources, &summary->path) < 0 ||
                  path_waited_for(&summary->path, &summary->steps, &summary->waited_for) < 0 ||
                  subtrees_add_up(&sources, &summary->path, &subtrees) < 0 ||
                  scaling_predict(&sources, &summary->path, &subtrees, &summary->scaling) < 0 ||
                  python_figures_compute(&summary->path, &summary->python) < 0 ||
                  findings_compute(&evidence, &summary->findings) < 0;

    summary->work_ns = subtrees.work_ns ? subtrees.all_work_ns : UNKNOWN;
    summary->failure = failed ? NO_ID : failure_find(family, &summary->steps);
    subtrees_free(&subtrees);
    return failed ? -ENOMEM : 0;
}

static int add_up_gpus(struct building *building)
{
    struct summary *summary = building->summary;
    int rc = gpus_compute(building->run, &summary->gpus);

    return rc < 0 ? rc : training_build(building->run, &summary->gpus, &summary->training);
}

static int add_up_run(struct building *building)
{
    struct summary *summary = building->summary;
    int rc = timeline_build(building->run, &summary->timeline);

    if (rc == 0)
        totals_compute(building->run, &summary->timeline, &summary->totals);
    return rc;
}

static int add_up_hosts(struct building *building)
{
    building->summary->allocator = gpus_allocator(building->run);
    return host_totals_compute(building->run, &building->summary->host);
}

static int relate_tasks(struct building *building)
{
    const struct run *run = building->run;
    struct summary *summary = building->summary;
    bool failed = family_build(run, &building->family) < 0 ||
                  steps_build(run, &summary->steps) < 0 ||
                  compiles_add_up(run, &summary->compiles) < 0;

    return failed ? -ENOMEM : 0;
}

static int fill_lists(struct building *building)
{
    const struct run *run = building->run;
    struct summary *summary = building->summary;

    summary->labels = labels_new(run);
    bool failed = !summary->labels || rank_tasks(summary) < 0 || rank_failures(summary) < 0 ||
                  group_tasks(summary) < 0 || list_hosts(summary) < 0 || list_ranks(summary) < 0 ||
                  phases_find(run, &summary->phases) < 0 ||
                  gpu_processes_compute(run, &summary->gpu_processes) < 0 ||
                  phase_groups_find(&summary->phases, &summary->phase_groups) < 0 ||
                  profile_functions(run, profile_whole(run), &summary->profile) < 0 ||
                  hottest_find(run, &summary->profile, &summary->hottest) < 0;

    return failed ? -ENOMEM : 0;
}

struct part {
    int (*fill)(struct building *building);
    struct building *building;
    struct work work;
    int rc;
};

static void fill_part(void *context)
{
    struct part *part = context;

    part->rc = part->fill(part->building);
}

/* None of the parts may read what another fills in. */
static int fill_at_once(struct building *building, struct part *parts, size_t count)
{
    struct workers workers;
    int rc = 0;

    workers_open(&workers);
    for (struct part *part = parts; part < parts + count; part++) {
        *part = (struct part){part->fill, building, {fill_part, part}};
        workers_add(&workers, &part->work);
    }
    for (struct part *part = parts; part < parts + count; part++) {
        workers_wait(&workers, &part->work);
        rc = MIN(rc, part->rc);
    }
    workers_close(&workers);
    return rc;
}

static int fill(struct summary *summary)
{
    struct building building = {summary->run, summary};
    struct part first[] = {{add_up_gpus}, {add_up_run}, {relate_tasks}, {add_up_hosts}};
    struct part second[] = {{explain}, {fill_lists}};
    bool failed = fill_at_once(&building, first, COUNT_OF(first)) < 0 ||
                  fill_at_once(&building, second, COUNT_OF(second)) < 0;

    family_free(&building.family);
    if (failed || sizing_compute(summary, &summary->sizing) < 0)
        return -ENOMEM;
    return list_warnings(summary);
}

int summary_build(const struct run *run, struct summary **out, struct error *err)
{
    struct summary *summary = calloc(1, sizeof(*summary));

    if (!summary)
        return error_no_memory(err);
    summary->run = run;
    if (fill(summary) < 0) {
        summary_free(summary);
        return error_no_memory(err);
    }
    *out = summary;
    return 0;
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    labels_free(summary->labels);
    timeline_free(&summary->timeline);
    free(summary->by_name.items);
    free(summary->by_group.items);
    free(summary->by_category.items);
    free(summary->hosts.items);
    free(summary->ranks.items);
    gpus_free(&summary->gpus);
    free(summary->phases.items);
    phase_groups_free(&summary->phase_groups);
    profile_free(&summary->profile);
    steps_free(&summary->steps);
    python_figures_free(&summary->python);
    training_free(&summary->training);
    compiles_free(&summary->compiles);
    path_free(&summary->path);
    free(summary->waited_for.items);
    free(summary->scaling.items);
    free(summary->findings.items);
    free(summary->warnings.items);
    pool_free(&summary->texts);
    free(summary);
}
