/* The CPU samples of an export, whose frames are the rows of a table of their own. */
#include "import/formats/nsight/export.h"

static void add_frame(void *context, const struct database_row *row)
{
    struct nsight *nsight = context;
    const char *function = nsight_string(nsight, row->numbers[2]);
    uint32_t frame = writer_frame(nsight->out, function ? function : "[unknown]",
                                  nsight_string(nsight, row->numbers[3]));

    nsight->trace.failed |= !ARRAY_PUSH(
        &nsight->frames, (struct nsight_frame){row->numbers[0], row->numbers[1], frame});
}

static int by_sample_then_depth(const void *a, const void *b, void *context UNUSED)
{
    const struct nsight_frame *left = a, *right = b;

    return left->sample != right->sample ? COMPARE(left->sample, right->sample)
                                         : COMPARE(left->depth, right->depth);
}

/* Depth 0 is the innermost frame. */
static void make_stacks(struct nsight *nsight)
{
    nsight->trace.failed |=
        array_sort_stable(nsight->frames.items, nsight->frames.count, sizeof(struct nsight_frame),
                          by_sample_then_depth, NULL) < 0;
    for (size_t i = nsight->frames.count; !nsight->trace.failed && i-- > 0;) {
        const struct nsight_frame *frame = &nsight->frames.items[i];
        uint64_t *stack = map_ensure(&nsight->stacks, (uint64_t)frame->sample, NO_ID);

        nsight->trace.failed |= !stack;
        if (stack)
            *stack = writer_stack(nsight->out, (uint32_t)*stack, frame->frame);
    }
    ARRAY_FREE(&nsight->frames);
}

static void add_sample(void *context, const struct database_row *row)
{
    struct nsight *nsight = context;
    struct stack_sample sample = {nsight_is_time(row->numbers[1]) ? row->numbers[1] : UNKNOWN, 1, 1,
                                  .task = NO_ID};

    /* Without cycles, it is the stack of a thread that went to sleep. */
    if (row->numbers[3] == 0)
        return;
    uint32_t owner = trace_owner(&nsight->trace, false, nsight_pid(row->numbers[2]));

    sample.stack = (uint32_t)map_get(&nsight->stacks, (uint64_t)row->numbers[0], NO_ID);
    if (sample.stack == NO_ID)
        sample.stack =
            writer_stack(nsight->out, NO_ID, writer_frame(nsight->out, "[unknown]", NULL));
    sample.event = writer_event(nsight->out, "samples", NULL);
    nsight->trace.failed |=
        !ARRAY_PUSH(&nsight->trace.cpu_samples, (struct trace_cpu_sample){sample, NO_ID, owner});
    nsight->event_count++;
}

int nsight_read_samples(struct nsight *nsight, struct database *database, struct error *err)
{
    static const struct database_scan frames = {
        "SAMPLING_CALLCHAINS", add_frame, 0, {"id", "stackDepth", "symbol", "module"}};
    static const struct database_scan samples = {
        "COMPOSITE_EVENTS", add_sample, 0, {"id", "start", "globalTid", "cpuCycles"}};
    int rc = database_read(database, &frames, nsight, err);

    make_stacks(nsight);
    rc = rc < 0 ? rc : database_read(database, &samples, nsight, err);
    return MIN(rc, 0);
}
