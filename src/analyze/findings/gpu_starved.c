/* `gpu-idle` in a trace with kernels: one finding for each thing that kept a GPU waiting. */
#include "analyze/findings/rules.h"
#include "analyze/trace/idle.h"

#define LEAST_IDLE_SHARE 0.15
#define LEAST_CAUSE_SHARE 0.08 /* for any but the largest */

enum {
    LEAST_TINY_KERNELS = 20
};

struct gathering {
    const struct trace_spans *spans;
    enum idle_cause cause;
    struct span_tally tally;
    struct interval stretch, longest;
    uint32_t last_blamed;
    struct map calls; /* by the name of an operator: a blocking call that it made */
    int64_t count, blamed_ns;
};

static uint64_t name_key(const struct trace_spans *spans, uint32_t task)
{
    return map_pointer_key(spans->run->tasks.items[task].name);
}

static void gather(void *context, const struct gpu_moment *moment)
{
    struct gathering *gathering = context;
    struct interval *stretch = &gathering->stretch;

    if (moment->cause != gathering->cause)
        return;
    *stretch = (struct interval){
        stretch->end_ns == moment->start_ns ? stretch->start_ns : moment->start_ns, moment->end_ns};
    if (stretch->end_ns - stretch->start_ns >
        gathering->longest.end_ns - gathering->longest.start_ns)
        gathering->longest = *stretch;
    if (moment->blamed == NO_ID)
        return;
    if (moment->blamed != gathering->last_blamed) {
        gathering->count++;
        gathering->blamed_ns =
            known_sum(gathering->blamed_ns,
                      task_duration_ns(&gathering->spans->run->tasks.items[moment->blamed]));
    }
    gathering->last_blamed = moment->blamed;
    uint32_t blamed = moment->blamed;

    if (moment->cause == IDLE_SYNC) {
        blamed = span_outer_operator(gathering->spans, blamed);
        gathering->tally.failed |=
            !map_put(&gathering->calls, name_key(gathering->spans, blamed), moment->blamed);
    }
    span_tally_add(&gathering->tally, gathering->spans, blamed, moment->end_ns - moment->start_ns,
                   moment->cause == IDLE_HOST);
}

/* The GPU that one cause held back most. */
struct worst {
    const struct training_loop *loop;
    int64_t idle_ns;
    size_t gpu_count;
};

static int report(const struct training *training, enum idle_cause cause, const struct worst *worst,
                  finding_array *out)
{
    static const enum finding_kind kinds[IDLE_CAUSE_COUNT] = {
        [IDLE_LOADER] = FINDING_GPU_LOADER,   [IDLE_SYNC] = FINDING_GPU_SYNC,
        [IDLE_COPY] = FINDING_GPU_COPY,       [IDLE_TINY_KERNELS] = FINDING_TINY_KERNELS,
        [IDLE_LONG_CALL] = FINDING_CUDA_CALL, [IDLE_HOST] = FINDING_CPU_BOUND,
    };
    const struct gpu_window *whole = &worst->loop->whole;
    struct gathering gathering = {&training->spans, cause, .stretch = {UNKNOWN, UNKNOWN},
                                  .last_blamed = NO_ID};

    idle_walk(training, worst->loop, whole, gather, &gathering);
    const struct span_share *share = cause == IDLE_HOST
                                         ? span_tally_telling(&gathering.tally, worst->idle_ns)
                                         : span_tally_largest(&gathering.tally);
    struct finding finding = {
        kinds[cause],
        cause == IDLE_TINY_KERNELS ? whole->start_ns : gathering.longest.start_ns,
        cause == IDLE_TINY_KERNELS ? whole->end_ns : gathering.longest.end_ns,
        worst->idle_ns,
        worst->idle_ns,
        .loop = {worst->loop, worst->gpu_count - 1, share ? share->total_ns : 0, gathering.count,
                 gathering.blamed_ns / MAX(gathering.count, 1), NO_ID},
        .always_matters = true};

    if (cause == IDLE_TINY_KERNELS && gathering.count < LEAST_TINY_KERNELS)
        finding.kind = FINDING_CPU_BOUND;
    else if (share)
        top_tasks_offer(&finding.tasks, share->task, 0);
    if (share)
        finding.loop.call =
            (uint32_t)map_get(&gathering.calls, name_key(gathering.spans, share->task), NO_ID);
    map_free(&gathering.calls);
    span_tally_free(&gathering.tally);
    return gathering.tally.failed ? -ENOMEM : findings_add(out, finding);
}

/* A trace of a few steps stands for a long job. One without steps may be all there is. */
static bool matters(const struct training_loop *loop, int64_t idle_ns)
{
    return (double)idle_ns >= LEAST_IDLE_SHARE * (double)gpu_window_ns(&loop->whole) &&
           idle_ns >= (loop->steps.count > 0 ? NS_PER_MS : 10 * NS_PER_MS);
}

static void offer(const struct training *training, const struct training_loop *loop,
                  struct worst worst[IDLE_CAUSE_COUNT])
{
    int64_t by_cause_ns[IDLE_CAUSE_COUNT], all_ns = 0, most_ns = 0;

    if (!matters(loop, loop->whole.time.idle_ns + loop->whole.time.copy_ns))
        return;
    idle_add_up(training, loop, by_cause_ns);
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        all_ns += by_cause_ns[cause];
        most_ns = MAX(most_ns, by_cause_ns[cause]);
    }
    for (size_t cause = 0; matters(loop, all_ns) && cause < IDLE_CAUSE_COUNT; cause++) {
        if (by_cause_ns[cause] < most_ns &&
            (double)by_cause_ns[cause] < LEAST_CAUSE_SHARE * (double)gpu_window_ns(&loop->whole))
            continue;
        worst[cause].gpu_count++;
        if (by_cause_ns[cause] > worst[cause].idle_ns)
            worst[cause] = (struct worst){loop, by_cause_ns[cause], worst[cause].gpu_count};
    }
}

int find_gpu_starved(const struct evidence *evidence, finding_array *out)
{
    struct worst worst[IDLE_CAUSE_COUNT] = {0};
    int rc = 0;

    ARRAY_EACH(loop, &evidence->training->loops)
        if (loop->gpu && loop->gpu->kernel_count > 0)
            offer(evidence->training, loop, worst);
    for (enum idle_cause cause = 0; rc == 0 && cause < IDLE_CAUSE_COUNT; cause++)
        if (worst[cause].loop)
            rc = report(evidence->training, cause, &worst[cause], out);
    return rc;
}
