#include "analyze/figures/gpu_work.h"

#include <string.h>

#include "analyze/tasks/order.h"

static bool is_kernel(const struct task *task)
{
    return task->kind == TASK_GPU_KERNEL && !(task->flags & TASK_NOT_WORK);
}

/* Takes the next stretch in which some of the work ran, from the place *next in its list on. */
static bool next_stretch(const struct run *run, const id_array *work, bool only_kernels,
                         size_t *next, struct interval *stretch)
{
    bool has_begun = false;

    for (; *next < work->count; ++*next) {
        const struct task *task = &run->tasks.items[work->items[*next]];

        if (only_kernels && !is_kernel(task))
            continue;
        if (!has_begun)
            *stretch = (struct interval){task->start_ns, task->end_ns, 1};
        else if (task->start_ns <= stretch->end_ns)
            stretch->end_ns = MAX(stretch->end_ns, task->end_ns);
        else
            break;
        has_begun = true;
    }
    return has_begun;
}

/* Makes the curve reach the time, without a change to its values. */
static bool add_point_at(struct curve *curve, int64_t time_ns)
{
    point_array *points = &curve->points;
    size_t place = curve_index_at(curve, time_ns);

    if (points->count > 0 && points->items[place].time_ns == time_ns)
        return true;
    place += points->count > 0 && points->items[place].time_ns < time_ns;
    if (!ARRAY_RESERVE(points, points->count + 1))
        return false;
    memmove(&points->items[place + 1], &points->items[place],
            (points->count++ - place) * sizeof(struct point));
    points->items[place] = (struct point){time_ns, place > 0 ? points->items[place - 1].value : 0};
    return true;
}

static bool any_overlaps(const interval_array *stretches, const struct outcome *input)
{
    size_t low = 0, high = stretches->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (stretches->items[middle].end_ns <= input->start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < stretches->count && stretches->items[low].start_ns < input->end_ns;
}

/* In a joined run, a GPU was watched only during the inputs that have its kernels or copies. */
static int keep_watched(const struct run *run, const id_array *work, struct curve *activity)
{
    interval_array stretches = {0}, watched = {0};
    struct interval stretch, widest = {0};
    bool fits = true;

    for (size_t next = 0; next_stretch(run, work, false, &next, &stretch);)
        fits &= ARRAY_PUSH(&stretches, stretch);
    ARRAY_EACH(input, &run->tree_outcomes) {
        bool adds_nothing = input->start_ns >= widest.start_ns && input->end_ns <= widest.end_ns;

        if (adds_nothing || !any_overlaps(&stretches, input))
            continue;
        stretch = (struct interval){input->start_ns, input->end_ns, 1};
        fits &= ARRAY_PUSH(&watched, stretch);
        if (stretch.start_ns <= widest.end_ns && stretch.end_ns >= widest.start_ns)
            stretch = (struct interval){MIN(widest.start_ns, stretch.start_ns),
                                        MAX(widest.end_ns, stretch.end_ns)};
        widest = stretch;
    }
    int rc = fits ? curve_keep_within(activity, &watched) : -ENOMEM;
    ARRAY_FREE(&stretches);
    ARRAY_FREE(&watched);
    return rc;
}

int gpu_work_activity(const struct run *run, const struct gpu_totals *gpu, struct curve *out)
{
    struct interval stretch;
    bool fits = true;

    out->points.count = 0;
    for (size_t next = 0; next_stretch(run, &gpu->work, true, &next, &stretch);) {
        if (stretch.start_ns < stretch.end_ns)
            fits &= ARRAY_PUSH(&out->points, (struct point){stretch.start_ns, 100});
        fits &= ARRAY_PUSH(&out->points, (struct point){stretch.end_ns, 0});
    }
    if (!fits || !add_point_at(out, run->outcome.start_ns) ||
        !add_point_at(out, run->outcome.end_ns))
        return -ENOMEM;
    return run->tree_outcomes.count > 1 ? keep_watched(run, &gpu->work, out) : 0;
}

static int by_total(const void *a, const void *b)
{
    const struct kernel_total *left = a, *right = b;

    return left->total_ns != right->total_ns ? COMPARE(right->total_ns, left->total_ns)
                                             : strcmp(left->name, right->name);
}

static int rank_kernels(const struct run *run, struct gpu_totals *gpu)
{
    ARRAY(struct kernel_total) totals = {0};
    struct map indices = {0};
    int rc = 0;

    gpu->kernel_count = 0;
    ARRAY_EACH(id, &gpu->work) {
        const struct task *task = &run->tasks.items[*id];
        if (!is_kernel(task))
            continue;
        const uint64_t *index = map_ensure(&indices, map_pointer_key(task->name), totals.count);
        if (!index ||
            (*index >= totals.count && !ARRAY_PUSH(&totals, (struct kernel_total){task->name}))) {
            rc = -ENOMEM;
            break;
        }
        struct kernel_total *total = &totals.items[*index];
        total->count++;
        total->total_ns = known_sum(total->total_ns, task_duration_ns(task));
        gpu->kernel_count++;
    }
    ARRAY_SORT(&totals, by_total);
    gpu->top_kernel_count = MIN(totals.count, TOP_COUNT);
    for (size_t i = 0; i < gpu->top_kernel_count; i++)
        gpu->top_kernels[i] = totals.items[i];
    ARRAY_FREE(&totals);
    map_free(&indices);
    return rc;
}

const struct kernel_total *gpu_top_compute_kernel(const struct gpu_totals *gpu,
                                                  const struct kernel_total *after)
{
    for (const struct kernel_total *kernel = after ? after + 1 : gpu->top_kernels;
         kernel < gpu->top_kernels + gpu->top_kernel_count; kernel++)
        if (!kernel_name_communicates(kernel->name))
            return kernel;
    return NULL;
}

static int add_up(const struct run *run, struct gpu_totals *gpu)
{
    struct gpu_window all = {-TIME_LIMIT_NS, TIME_LIMIT_NS};

    if (rank_kernels(run, gpu) < 0 || tasks_sort(run, gpu->work.items, gpu->work.count) < 0)
        return -ENOMEM;
    gpu_time_split(run, &gpu->work, &all, 1);
    gpu->time = all.time;
    gpu->time.idle_ns = UNKNOWN; /* which only a stretch of steps has */
    gpu->busy_ns = all.time.compute_ns + all.time.exposed_ns;
    return 0;
}

int gpu_work_add_up(const struct run *run, gpu_totals_array *gpus)
{
    struct map places = {0}; /* by track */
    uint32_t track = NO_ID;
    size_t place = SIZE_MAX;
    bool fits = true;

    for (size_t i = 0; i < gpus->count; i++)
        fits &= map_put(&places, gpus->items[i].track, i);
    for (uint32_t id = 0; fits && gpus->count > 0 && id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];

        if (!task_is_on_gpu(task))
            continue;
        if (task->track != track)
            place = map_get(&places, run_enclosing_track(run, task->track, TRACK_GPU), SIZE_MAX);
        track = task->track;
        fits = place == SIZE_MAX || ARRAY_PUSH(&gpus->items[place].work, id);
    }
    map_free(&places);
    ARRAY_EACH(gpu, gpus)
        fits = fits && (gpu->work.count == 0 || add_up(run, gpu) == 0);
    return fits ? 0 : -ENOMEM;
}
