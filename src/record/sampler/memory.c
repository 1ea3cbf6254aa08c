#include "base/units.h"
#include "record/sampler/sampler.h"

/* Each budget earns 1/150 of a core, and starts with, and holds at most, its allowance. */
enum {
    BUDGET_DIVISOR = 150
};
#define PSS_ALLOWANCE_NS (60 * NS_PER_MS)
#define EXTRA_ALLOWANCE_NS (20 * NS_PER_MS)
#define PSS_REFRESH_NS (30 * NS_PER_S)

/* What is too small to take an extra sample for, or to unsettle the shares of the others. */
#define SMALL_BYTES (8 * MIB)

static bool budget_allows(struct budget *budget, int64_t allowance_ns, int64_t now_ns)
{
    int64_t earned_ns = MAX(now_ns - budget->updated_ns, 0) / BUDGET_DIVISOR;

    budget->balance_ns = MIN(budget->balance_ns + earned_ns, allowance_ns);
    budget->updated_ns = now_ns;
    return budget->balance_ns > 0;
}

void memory_init(struct memory *memory, struct tree *tree)
{
    struct session *session = tree->session;
    int64_t now_ns = clock_now_ns();

    *memory = (struct memory){
        .tree = tree,
        .series = writer_series(session->out, session->tree_track, METRIC_MEMORY),
        .rss_series = writer_series(session->out, session->tree_track, METRIC_RSS),
        .pss_budget = {PSS_ALLOWANCE_NS, now_ns},
        .extra_budget = {EXTRA_ALLOWANCE_NS, now_ns},
    };
}

void memory_free(struct memory *memory)
{
    pss_reader_free(&memory->reader);
}

static struct footprint *footprint_of(const struct process *process)
{
    return process && process->sampled && process->sampled->memory.generation
               ? &process->sampled->memory
               : NULL;
}

/*
 * Its PSS, carried forward to the given anonymous size. New anonymous pages are private. New file
 * pages may be the very ones that its siblings are mapping, so file_rise keeps them apart.
 */
static int64_t carried(const struct footprint *footprint, int64_t anonymous_bytes)
{
    const struct proc_rollup *base = &footprint->base;
    int64_t file_bytes = MIN(footprint->file_bytes, base->file_bytes);
    int64_t bytes = base->pss_bytes + anonymous_bytes - base->anonymous_bytes;

    /* Of the file pages that it dropped, it can have had no more than PSS has beyond anonymous. */
    bytes -= MIN(base->file_bytes - file_bytes, MAX(base->pss_bytes - base->anonymous_bytes, 0));
    return CLAMP(bytes, 0, anonymous_bytes + file_bytes);
}

static int64_t file_rise(const struct footprint *footprint)
{
    return MAX(footprint->file_bytes - footprint->base.file_bytes, 0);
}

int64_t footprint_bytes(const struct footprint *footprint)
{
    return footprint->generation ? footprint->counted_bytes + file_rise(footprint) : UNKNOWN;
}

int64_t footprint_rss_bytes(const struct footprint *footprint)
{
    return footprint->generation ? footprint->anonymous_bytes + footprint->file_bytes : UNKNOWN;
}

/* Before its first PSS reading, what a process has from its parent counts as the parent's. */
static struct footprint first_footprint(struct memory *memory, const struct process *process,
                                        int64_t anonymous_bytes)
{
    struct footprint footprint = {.generation = ++memory->generations};
    struct proc_status parent;

    if (!(process->flags & TASK_FORKED))
        return footprint;
    int64_t inherited = process->inherited_bytes;
    if (!known(inherited) && process->parent &&
        procfs_status(memory->tree->proc, process->parent->pid, &parent))
        inherited = MIN(parent.anonymous_bytes, anonymous_bytes);
    footprint.base.anonymous_bytes = footprint.high_water_bytes = known_or(inherited, 0);
    if (!process->parent)
        footprint.base.pss_bytes = footprint.base.anonymous_bytes;
    footprint.shares_anonymous = true;
    return footprint;
}

void memory_update(struct memory *memory, struct process *process, const struct proc_status *status)
{
    struct footprint *footprint = &process->sampled->memory;
    const struct session *session = memory->tree->session;

    if (!known(status->anonymous_bytes) || process->shares_memory)
        return;
    int64_t rss_bytes = status->anonymous_bytes + known_or(status->file_bytes, 0);
    int64_t high_water_bytes = MAX(status->peak_rss_bytes, rss_bytes);
    if (footprint->generation == 0) {
        *footprint = first_footprint(memory, process, status->anonymous_bytes);
        /* A mark from before the recording is not this run's. */
        if (session->options->target != RECORD_COMMAND && process->start_ns < session->start_ns &&
            !known(process->peak_rss_bytes))
            footprint->high_water_bytes = high_water_bytes;
    }
    footprint->anonymous_bytes = status->anonymous_bytes;
    footprint->file_bytes = known_or(status->file_bytes, 0);
    process->peak_rss_bytes = MAX(process->peak_rss_bytes, rss_bytes);
    if (high_water_bytes > footprint->high_water_bytes) {
        footprint->high_water_bytes = high_water_bytes;
        process->peak_rss_bytes = MAX(process->peak_rss_bytes, high_water_bytes);
        if (high_water_bytes > rss_bytes)
            footprint->spike_bytes = carried(footprint, high_water_bytes - footprint->file_bytes);
    }
    if (footprint->shares_anonymous && (process->flags & TASK_FORKED) &&
        footprint_of(process->parent))
        footprint_of(process->parent)->shares_anonymous = true;
}

static void write_point(struct memory *memory, int64_t time_ns, int64_t bytes)
{
    memory->written_ns = MAX(time_ns, memory->written_ns);
    memory->written_bytes = bytes;
    writer_sample(memory->tree->session->out, memory->series, memory->written_ns, (double)bytes);
}

/* Whether it is worth a point of its own, being a new peak or well above the series. */
static bool consider_peak(struct memory *memory, int64_t time_ns, int64_t bytes, bool sampled)
{
    struct tree *tree = memory->tree;
    bool higher = bytes > tree->peak_memory_bytes;

    if (sampled)
        memory->sampled_peak_bytes = MAX(memory->sampled_peak_bytes, bytes);
    if (higher) {
        tree->peak_memory_bytes = bytes;
        tree->peak_memory_time_ns = MAX(time_ns, memory->written_ns);
    }
    tree->peak_estimated = tree->peak_memory_bytes - memory->sampled_peak_bytes >
                           MAX(memory->sampled_peak_bytes / 50, MIB);
    return higher || bytes - memory->written_bytes > MAX(memory->written_bytes / 50, SMALL_BYTES);
}

struct sums {
    int64_t now_bytes;  /* without file_rise_bytes */
    int64_t held_bytes; /* what each had both at the last sample and now, so presumably between */
    int64_t file_rise_bytes, rss_bytes;
    struct process *spiked; /* the one with the largest unseen rise */
    int64_t spike_bytes, spike_excess_bytes;
};

static struct sums sum_up(struct memory *memory)
{
    struct sums sums = {0};

    ARRAY_EACH(process, &memory->tree->live) {
        struct footprint *footprint = footprint_of(*process);
        if (!footprint)
            continue;
        int64_t bytes = carried(footprint, footprint->anonymous_bytes);
        int64_t held_bytes = MIN(bytes, footprint->counted_bytes);

        if (footprint->spike_bytes - held_bytes > sums.spike_excess_bytes) {
            sums.spiked = *process;
            sums.spike_bytes = footprint->spike_bytes + file_rise(footprint);
            sums.spike_excess_bytes = footprint->spike_bytes - held_bytes;
        }
        sums.now_bytes += bytes;
        sums.held_bytes += held_bytes;
        sums.file_rise_bytes = MAX(sums.file_rise_bytes, file_rise(footprint));
        sums.rss_bytes += footprint_rss_bytes(footprint);
        footprint->counted_bytes = bytes;
        footprint->spike_bytes = 0;
    }
    memory->file_rise_bytes = sums.file_rise_bytes;
    memory->total_bytes = sums.now_bytes + sums.file_rise_bytes;
    return sums;
}

/* When a spike came is not known, so it is put just before the sample that found it. */
static void count_spike(struct memory *memory, const struct sums *sums, int64_t now_ns)
{
    int64_t bytes = sums->held_bytes + sums->spike_excess_bytes + sums->file_rise_bytes;
    int64_t time_ns = now_ns - 100 * NS_PER_US;

    if (!sums->spiked || bytes <= memory->total_bytes ||
        !consider_peak(memory, time_ns, bytes, false))
        return;
    write_point(memory, time_ns, bytes);
    traces_write_memory(memory->tree, sums->spiked, memory->written_ns, sums->spike_bytes);
}

/* PSS readings only add up if they are of one moment, so a round is applied whole or not at all. */
static void apply_round(struct memory *memory)
{
    memory->pss_budget.balance_ns -= memory->reader.cost_ns;
    memory->changed |= memory->round_spoiled;
    ARRAY_EACH(request, &memory->reader.requests) {
        struct footprint *footprint = footprint_of(tree_find(memory->tree, request->pid));
        if (memory->round_spoiled || !request->answered || !footprint ||
            footprint->generation != request->generation)
            continue;
        /* The earlier figures are restated, so that a new share does not look like a change. */
        int64_t before = carried(footprint, footprint->anonymous_bytes);
        footprint->base = request->rollup;
        int64_t correction = carried(footprint, footprint->anonymous_bytes) - before;
        footprint->counted_bytes = MAX(footprint->counted_bytes + correction, 0);
        if (footprint->spike_bytes > 0)
            footprint->spike_bytes += correction;
    }
}

static void start_round(struct memory *memory, int64_t now_ns)
{
    struct pss_reader *reader = &memory->reader;

    reader->requests.count = 0;
    ARRAY_EACH(process, &memory->tree->live) {
        struct footprint *footprint = footprint_of(*process);
        if (!footprint)
            continue;
        int64_t rss_bytes = footprint_rss_bytes(footprint);
        /* Memory that is all its own needs no walk, which would also hold up its page faults. */
        if (!footprint->shares_anonymous && footprint->file_bytes <= rss_bytes / 100)
            footprint->base = (struct proc_rollup){rss_bytes, rss_bytes, footprint->anonymous_bytes,
                                                   footprint->file_bytes};
        else if (!ARRAY_PUSH(&reader->requests,
                             (struct pss_request){.pid = (*process)->pid,
                                                  .generation = footprint->generation}))
            return;
    }
    memory->changed = memory->round_spoiled = false;
    memory->pss_due_ns = now_ns + PSS_REFRESH_NS;
    if (reader->requests.count > 0)
        pss_reader_start(reader, memory->tree->proc);
}

void memory_sample(struct memory *memory, int64_t now_ns)
{
    const struct session *session = memory->tree->session;

    if (pss_reader_collect(&memory->reader))
        apply_round(memory);
    struct sums sums = sum_up(memory);
    count_spike(memory, &sums, now_ns);
    if (memory->generations > 0)
        consider_peak(memory, now_ns, memory->total_bytes, true);
    write_point(memory, now_ns, memory->total_bytes);
    writer_sample(session->out, memory->rss_series, now_ns, (double)sums.rss_bytes);

    if (!memory->reader.busy && !memory->pss_refused && !known(session->end_ns) &&
        (memory->changed || now_ns >= memory->pss_due_ns) &&
        budget_allows(&memory->pss_budget, PSS_ALLOWANCE_NS, now_ns))
        start_round(memory, now_ns);
}

/* Reads again every process that has run since the last tick. */
static void refresh(struct memory *memory)
{
    struct tree *tree = memory->tree;
    struct proc_status status;

    ARRAY_EACH(entry, &tree->live) {
        struct process *process = *entry;
        if (process->peak_noted || !tree->real_proc ||
            (process->sampled && process->sampled->clock_ns == process_cpu_ns(process->pid)))
            continue;
        if (!process->sampled)
            process->sampled = calloc(1, sizeof(*process->sampled));
        if (process->sampled && procfs_status(tree->proc, process->pid, &status))
            memory_update(memory, process, &status);
    }
}

void memory_note_peak(struct memory *memory, struct process *process, int64_t peak_rss_bytes,
                      int64_t file_rss_bytes)
{
    struct footprint *footprint = footprint_of(process), last;
    int64_t now_ns = clock_now_ns(), time_ns = known_or(process->end_ns, now_ns);

    if (process->shares_memory || (footprint && peak_rss_bytes <= footprint->high_water_bytes))
        return;
    last = footprint ? *footprint : first_footprint(memory, process, peak_rss_bytes);
    last.file_bytes = MIN(known_or(file_rss_bytes, last.file_bytes), peak_rss_bytes);
    int64_t own_bytes = carried(&last, peak_rss_bytes - last.file_bytes);
    int64_t others_bytes = memory->total_bytes - memory->file_rise_bytes - last.counted_bytes;

    /* The last tick may be too old to say what the others hold beside something this large. */
    if (own_bytes >= SMALL_BYTES &&
        budget_allows(&memory->extra_budget, EXTRA_ALLOWANCE_NS, now_ns)) {
        int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        refresh(memory);
        struct sums sums = sum_up(memory);
        count_spike(memory, &sums, time_ns);
        if (!known(process->end_ns) && consider_peak(memory, time_ns, memory->total_bytes, true))
            write_point(memory, time_ns, memory->total_bytes);
        footprint = footprint_of(process);
        others_bytes =
            sums.held_bytes - (footprint ? MIN(footprint->counted_bytes, last.counted_bytes) : 0);
        memory->extra_budget.balance_ns -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    }
    int64_t bytes =
        MAX(others_bytes, 0) + own_bytes + MAX(memory->file_rise_bytes, file_rise(&last));
    if (!consider_peak(memory, time_ns, bytes, false))
        return;
    write_point(memory, time_ns, bytes);
    if (process->sampled)
        traces_write_memory(memory->tree, process, memory->written_ns,
                            own_bytes + file_rise(&last));
}

/* Pages that it shared stay with its relatives, whose shares would be too low until next read. */
static void bequeath(struct process *process, const struct footprint *footprint)
{
    struct footprint *heir = NULL;
    int64_t bytes = amount_less(footprint->base.pss_bytes, footprint->base.private_bytes);

    for (struct process *child = process->first_child; child && !heir; child = child->next_sibling)
        heir = child->flags & TASK_FORKED ? footprint_of(child) : NULL;
    if (heir && heir->base.pss_bytes == 0)
        bytes = MIN(footprint->counted_bytes, heir->base.anonymous_bytes);
    if (!heir)
        heir = footprint_of(process->parent);
    if (heir && heir->shares_anonymous)
        heir->base.pss_bytes =
            MIN(heir->base.pss_bytes + bytes, heir->base.anonymous_bytes + heir->base.file_bytes);
}

void memory_follow(struct memory *memory, enum process_event event, struct process *process)
{
    struct footprint *footprint =
        footprint_of(event == PROCESS_STARTED ? process->parent : process);

    memory->changed = true;
    if (!footprint)
        return;
    if (!process->shares_memory && footprint->anonymous_bytes >= SMALL_BYTES &&
        (event == PROCESS_STARTED || footprint->shares_anonymous))
        memory->round_spoiled = true;
    if (event == PROCESS_STARTED)
        return;
    if (footprint->shares_anonymous)
        bequeath(process, footprint);
    memory->total_bytes -= footprint->counted_bytes;
    *footprint = (struct footprint){0};
}
