#include "analyze/trace/training.h"

#include <string.h>

#include "base/text.h"

/* A process often leaves a kernel or two on a GPU that it does not work with. */
#define INCIDENTAL_SHARE 0.05

struct building {
    const struct run *run;
    struct training *training;
    struct map loop_by_process;
    struct map thread_by_place; /* by a rank's tree or a host: its likeliest main thread */
};

static uint32_t parent_of(const struct run *run, uint32_t track)
{
    return track == NO_ID ? NO_ID : run->tracks.items[track].parent;
}

static bool has_profiler_steps(const struct run *run)
{
    ARRAY_EACH(task, &run->tasks)
        if (task->kind == TASK_SPAN && !(task->flags & TASK_NOT_WORK) && *task->name == 'P' &&
            text_starts_with(task->name, "ProfilerStep#"))
            return true;
    return false;
}

static bool note_launches(const struct run *run, struct training *training)
{
    if (run->edges.count == 0)
        return true;
    training->launches = malloc(run->tasks.count * sizeof(*training->launches));
    if (!training->launches)
        return false;
    memset(training->launches, 0xff, run->tasks.count * sizeof(*training->launches));
    ARRAY_EACH(edge, &run->edges)
        if (task_is_on_gpu(&run->tasks.items[edge->after]))
            training->launches[edge->after] = edge->before;
    return true;
}

static bool list_steps(const struct trace_spans *spans, enum span_role role,
                       struct training_loop *loop)
{
    struct thread_spans thread = trace_spans_of_thread(spans, loop->thread);

    for (size_t i = 0; i < thread.count; i++) {
        const struct task *task = &spans->run->tasks.items[thread.ids[i]];
        struct gpu_window step = {task->start_ns, task->end_ns, thread.ids[i], GPU_TIME_UNKNOWN};

        if (span_role(spans, step.task) != role ||
            (loop->steps.count > 0 && step.end_ns <= loop->whole.end_ns))
            continue;
        if (loop->steps.count == 0)
            loop->whole.start_ns = step.start_ns;
        else /* rounding can make them overlap */
            step.start_ns = MAX(step.start_ns, loop->whole.end_ns);
        loop->whole.end_ns = step.end_ns;
        if (!ARRAY_PUSH(&loop->steps, step))
            return false;
    }
    return true;
}

/* Takes the loop, unless its process has a longer one. */
static bool keep_loop(struct building *building, struct training_loop *loop)
{
    struct training *training = building->training;
    const uint64_t *index = map_ensure(
        &building->loop_by_process, parent_of(building->run, loop->thread), training->loops.count);

    if (!index || (*index == training->loops.count &&
                   !ARRAY_PUSH(&training->loops, (struct training_loop){0})))
        return false;
    struct training_loop *kept = &training->loops.items[*index], earlier = *kept;

    if (gpu_window_ns(&loop->whole) >= gpu_window_ns(&earlier.whole)) {
        *kept = *loop;
        *loop = earlier;
    }
    return true;
}

/* A thread with steps is likelier than any without, and then one with more spans. */
static bool offer_main_thread(struct building *building, const struct training_loop *loop)
{
    const struct run *run = building->run;
    size_t count = trace_spans_of_thread(&building->training->spans, loop->thread).count;
    uint64_t *best =
        map_ensure(&building->thread_by_place, parent_of(run, parent_of(run, loop->thread)), 0);

    if (best)
        *best = MAX(*best, map_pair_key(loop->steps.count > 0 ? UINT32_MAX : (uint32_t)count,
                                        loop->thread));
    return best != NULL;
}

static bool find_loops_with_steps(struct building *building, enum span_role role)
{
    const struct trace_spans *spans = &building->training->spans;
    bool fits = true;

    for (uint32_t track = 0; fits && track < building->run->tracks.count; track++) {
        struct training_loop loop = {NULL, track, {0, 0, NO_ID, GPU_TIME_UNKNOWN}};

        if (!map_find(&spans->by_track, track))
            continue;
        fits = list_steps(spans, role, &loop) && offer_main_thread(building, &loop) &&
               (loop.steps.count == 0 || keep_loop(building, &loop));
        ARRAY_FREE(&loop.steps);
    }
    return fits;
}

/* By a majority vote over its launches; without any, the main thread beside it. */
static uint32_t launching_thread(const struct building *building, const struct gpu_totals *gpu)
{
    uint32_t thread =
        (uint32_t)map_get(&building->thread_by_place, parent_of(building->run, gpu->track), NO_ID);
    size_t lead = 0;

    ARRAY_EACH(id, &gpu->work) {
        uint32_t call = training_launch(building->training, *id);

        if (call == NO_ID)
            continue;
        if (lead == 0)
            thread = building->run->tasks.items[call].track;
        lead = thread == building->run->tasks.items[call].track ? lead + 1 : lead - 1;
    }
    return thread;
}

static struct gpu_window extent_of_work(const struct run *run, const struct gpu_totals *gpu)
{
    struct gpu_window whole = {run->tasks.items[gpu->work.items[0]].start_ns, INT64_MIN, NO_ID};

    ARRAY_EACH(id, &gpu->work)
        whole.end_ns = MAX(whole.end_ns, run->tasks.items[*id].end_ns);
    return whole;
}

/* Busier GPUs come first. */
static bool add_gpu(struct building *building, const struct gpu_totals *gpu)
{
    struct training *training = building->training;
    struct training_loop loop = {gpu, launching_thread(building, gpu),
                                 extent_of_work(building->run, gpu)};
    const uint64_t *index = map_ensure(
        &building->loop_by_process, parent_of(building->run, loop.thread), training->loops.count);

    if (!index)
        return false;
    if (*index == training->loops.count || loop.thread == NO_ID)
        return ARRAY_PUSH(&training->loops, loop);
    struct training_loop *first = &training->loops.items[*index];

    if (!first->gpu) {
        first->gpu = gpu;
        return true;
    }
    if ((double)gpu->busy_ns < INCIDENTAL_SHARE * (double)first->gpu->busy_ns)
        return true;
    if (first->steps.count > 0)
        loop.whole = first->whole;
    return ARRAY_PUSH(&training->loops, loop);
}

static int by_busy_time(const void *a, const void *b, void *gpus)
{
    return COMPARE(((const struct gpu_totals *)gpus)[*(const uint32_t *)b].busy_ns,
                   ((const struct gpu_totals *)gpus)[*(const uint32_t *)a].busy_ns);
}

static bool add_gpus(struct building *building, const gpu_totals_array *gpus)
{
    id_array order = {0};
    bool fits = true;

    for (uint32_t i = 0; fits && i < gpus->count; i++)
        fits = gpus->items[i].work.count == 0 || ARRAY_PUSH(&order, i);
    fits = fits && array_sort_stable(order.items, order.count, sizeof(*order.items), by_busy_time,
                                     gpus->items) == 0;
    ARRAY_EACH(index, &order)
        fits = fits && add_gpu(building, &gpus->items[*index]);
    ARRAY_FREE(&order);
    return fits;
}

static int by_length(const void *a, const void *b)
{
    const struct training_step *left = a, *right = b;
    int order = COMPARE(gpu_window_ns(left->window), gpu_window_ns(right->window));

    return order ? order : COMPARE(left->window->task, right->window->task);
}

static int by_start(const void *a, const void *b)
{
    const struct training_step *left = a, *right = b;
    int order = COMPARE(left->window->start_ns, right->window->start_ns);

    return order ? order : COMPARE(left->window->task, right->window->task);
}

static bool is_cropped(const struct run *run, const struct gpu_window *step)
{
    return run_is_cropped(run) &&
           (step->start_ns <= run->outcome.start_ns || step->end_ns >= run->outcome.end_ns);
}

/* The median, without the first and last where --from or --to has cut them short. */
static const struct gpu_window *find_usual(const struct run *run, struct training_step *steps,
                                           size_t count)
{
    if (count > 1 && is_cropped(run, steps[0].window)) {
        steps++;
        count--;
    }
    count -= count > 1 && is_cropped(run, steps[count - 1].window);
    qsort(steps, count, sizeof(*steps), by_length);
    return steps[count / 2].window;
}

static bool measure(const struct run *run, struct training *training, struct training_loop *loop)
{
    size_t first = training->steps.count;

    if (loop->gpu) {
        gpu_time_split(run, &loop->gpu->work, &loop->whole, 1);
        gpu_time_split(run, &loop->gpu->work, loop->steps.items, loop->steps.count);
    }
    ARRAY_EACH(window, &loop->steps)
        if (!ARRAY_PUSH(&training->steps, (struct training_step){loop, window}))
            return false;
    if (loop->steps.count > 0)
        loop->usual_step = find_usual(run, training->steps.items + first, loop->steps.count);
    return true;
}

static bool name_operators(const struct training *training, struct gpu_totals *gpu)
{
    const struct trace_spans *spans = &training->spans;
    struct span_tally tallies[TOP_COUNT] = {0};
    bool fits = true;

    ARRAY_EACH(id, &gpu->work) {
        const struct task *kernel = &spans->run->tasks.items[*id];

        for (size_t i = 0; i < gpu->top_kernel_count; i++)
            if (gpu->top_kernels[i].name == kernel->name)
                span_tally_add(&tallies[i], spans,
                               span_caller(spans, training_launch(training, *id)),
                               task_duration_ns(kernel), false);
    }
    for (size_t i = 0; i < gpu->top_kernel_count; i++) {
        const struct span_share *largest = span_tally_largest(&tallies[i]);

        if (largest) {
            gpu->top_kernels[i].operator_name = spans->run->tasks.items[largest->task].name;
            gpu->top_kernels[i].operator_ns = largest->total_ns;
        }
        fits &= !tallies[i].failed;
        span_tally_free(&tallies[i]);
    }
    return fits;
}

int training_build(const struct run *run, gpu_totals_array *gpus, struct training *out)
{
    struct building building = {run, out};
    bool has_work = false, is_marked = has_profiler_steps(run);

    *out = (struct training){0};
    ARRAY_EACH(gpu, gpus)
        has_work |= gpu->work.count > 0;
    if (!has_work && !is_marked)
        return 0;
    bool fits =
        trace_spans_build(run, &out->spans) == 0 && note_launches(run, out) &&
        find_loops_with_steps(&building, is_marked ? SPAN_PROFILER_STEP : SPAN_NAMED_STEP) &&
        add_gpus(&building, gpus);

    ARRAY_EACH(loop, &out->loops)
        fits = fits && measure(run, out, loop);
    ARRAY_SORT(&out->steps, by_start);
    ARRAY_EACH(gpu, gpus)
        fits = fits && name_operators(out, gpu);
    map_free(&building.loop_by_process);
    map_free(&building.thread_by_place);
    return fits ? 0 : -ENOMEM;
}

void training_free(struct training *training)
{
    trace_spans_free(&training->spans);
    free(training->launches);
    ARRAY_EACH(loop, &training->loops)
        ARRAY_FREE(&loop->steps);
    ARRAY_FREE(&training->loops);
    ARRAY_FREE(&training->steps);
}

static bool is_more_critical(const struct training_loop *loop, const struct training_loop *other)
{
    int64_t own_ns = loop->whole.time.communication_ns,
            other_ns = other->whole.time.communication_ns;

    if (!loop->gpu != !other->gpu)
        return loop->gpu != NULL;
    if (own_ns > 0 && other_ns > 0 && own_ns != other_ns)
        return own_ns < other_ns;
    return loop->whole.end_ns > other->whole.end_ns;
}

const struct training_loop *training_critical_loop(const struct training *training)
{
    const struct training_loop *critical = NULL;

    ARRAY_EACH(loop, &training->loops)
        if (!critical || is_more_critical(loop, critical))
            critical = loop;
    return critical;
}
