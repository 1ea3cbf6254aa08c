#include <linux/kcmp.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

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
    struct session *session = tree_session(tree);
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
    struct sampled *sampled = process ? sampled_of(process) : NULL;

    return sampled && sampled->memory.generation ? &sampled->memory : NULL;
}

/* Its share of anonymous memory at that size: pages that are new since its PSS was read are its
 * own. */
static int64_t anonymous_share(const struct footprint *footprint, int64_t anonymous_bytes)
{
    const struct proc_rollup *base = &footprint->base;
    int64_t bytes = base->anonymous_pss_bytes + anonymous_bytes - base->anonymous_bytes;

    return CLAMP(bytes, 0, anonymous_bytes);
}

/* New file pages are left out, since they may be the very ones that another has counted. */
static int64_t file_share(const struct footprint *footprint)
{
    return MIN(footprint->base.file_pss_bytes, footprint->file_bytes);
}

static int64_t with_files(const struct footprint *footprint, int64_t anonymous_bytes)
{
    return anonymous_bytes + file_share(footprint) +
           MAX(footprint->file_bytes - footprint->base.file_bytes, 0);
}

static int64_t share_at_mark(const struct footprint *footprint)
{
    return anonymous_share(footprint, MAX(footprint->high_water_bytes - footprint->file_bytes, 0));
}

int64_t footprint_bytes(const struct footprint *footprint)
{
    return footprint->generation ? with_files(footprint, footprint->counted_bytes) : UNKNOWN;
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
        procfs_status(tree_proc(memory->tree), process->parent->pid, &parent))
        inherited = MIN(parent.anonymous_bytes, anonymous_bytes);
    footprint.base.anonymous_bytes = footprint.high_water_bytes = known_or(inherited, 0);
    if (!process->parent)
        footprint.base.anonymous_pss_bytes = footprint.base.anonymous_bytes;
    footprint.shares_anonymous = true;
    return footprint;
}

/* Pages that it shared stay with its relatives, whose shares would be too low until next read. */
static void bequeath(const struct process *process, struct footprint *footprint)
{
    struct proc_rollup *base = &footprint->base;
    int64_t bytes = amount_less(base->anonymous_pss_bytes, base->private_bytes);
    struct footprint *heir = NULL;

    for (struct process *child = process->first_child; child && !heir; child = child->next_sibling)
        heir = child->flags & TASK_FORKED ? footprint_of(child) : NULL;
    if (heir && heir->base.anonymous_pss_bytes == 0)
        bytes = footprint->counted_bytes;
    if (!heir)
        heir = footprint_of(process->parent);
    if (!heir || !heir->shares_anonymous)
        return;
    heir->base.anonymous_pss_bytes =
        MIN(heir->base.anonymous_pss_bytes + bytes, heir->base.anonymous_bytes);
    /* They are no longer its own, also at a high-water mark that is reported after this. */
    base->anonymous_pss_bytes =
        MAX(anonymous_share(footprint, footprint->anonymous_bytes) - bytes, 0);
    base->anonymous_bytes = footprint->anonymous_bytes;
}

/* Its base stays, since its last high-water mark may yet be reported. */
void memory_release(struct memory *memory, const struct process *process)
{
    struct footprint *footprint = footprint_of(process);

    if (!footprint)
        return;
    if (footprint->shares_anonymous && footprint->anonymous_bytes > 0) {
        bequeath(process, footprint);
        memory->round_spoiled |=
            footprint->anonymous_bytes >= SMALL_BYTES && !process->shares_memory;
    }
    memory->anonymous_bytes -= footprint->counted_bytes;
    memory->file_pss_bytes -= file_share(footprint);
    footprint->anonymous_bytes = footprint->file_bytes = footprint->counted_bytes = 0;
}

/* A first thread that has exited shows no memory, though the others may go on for hours. */
static bool read_sizes(int proc, const struct process *process, struct proc_status *status)
{
    pid_array threads = {0};
    char folder[32];
    bool read = procfs_status(proc, process->pid, status);

    if (read && !known(status->anonymous_bytes) && process->threaded) {
        snprintf(folder, sizeof(folder), "%d/task", process->pid);
        if (procfs_list(proc, folder, &threads) && threads.count > 1)
            procfs_status(proc, threads.items[threads.count - 1], status);
        ARRAY_FREE(&threads);
    }
    return read && known(status->anonymous_bytes);
}

/* For a tier that does not say so. Both would show all of the pages as their own. */
static bool is_large_vfork(const struct tree *tree, const struct process *process,
                           int64_t anonymous_bytes)
{
    return (process->flags & TASK_FORKED) && process->parent && anonymous_bytes >= SMALL_BYTES &&
           tree_proc_is_real(tree) &&
           syscall(SYS_kcmp, process->pid, process->parent->pid, KCMP_VM, 0, 0) == 0;
}

void memory_read(struct memory *memory, struct process *process)
{
    struct footprint *footprint = &sampled_of(process)->memory;
    const struct session *session = tree_session(memory->tree);
    struct proc_status status;

    if (process->shares_memory)
        return;
    if (!read_sizes(tree_proc(memory->tree), process, &status)) {
        memory_release(memory, process);
        return;
    }
    int64_t rss_bytes = status.anonymous_bytes + known_or(status.file_bytes, 0);
    int64_t high_water_bytes = MAX(status.peak_rss_bytes, rss_bytes);
    if (footprint->generation == 0) {
        process->shares_memory = is_large_vfork(memory->tree, process, status.anonymous_bytes);
        if (process->shares_memory)
            return;
        *footprint = first_footprint(memory, process, status.anonymous_bytes);
        /* A mark from before the recording is not this run's. */
        if (process->start_ns < session->start_ns && !known(process->peak_rss_bytes))
            footprint->high_water_bytes = process->mark_before_bytes = high_water_bytes;
    }
    footprint->anonymous_bytes = status.anonymous_bytes;
    footprint->file_bytes = known_or(status.file_bytes, 0);
    process->peak_rss_bytes = MAX(process->peak_rss_bytes, rss_bytes);
    if (high_water_bytes > footprint->high_water_bytes) {
        footprint->high_water_bytes = high_water_bytes;
        footprint->spiked = high_water_bytes > rss_bytes;
        process->peak_rss_bytes = MAX(process->peak_rss_bytes, high_water_bytes);
    }
    if ((process->flags & TASK_FORKED) && footprint_of(process->parent))
        footprint_of(process->parent)->shares_anonymous = true;
}

static void write_point(struct memory *memory, int64_t time_ns, int64_t bytes)
{
    memory->written_ns = MAX(time_ns, memory->written_ns);
    memory->written_bytes = bytes;
    writer_sample(tree_session(memory->tree)->out, memory->series, memory->written_ns,
                  (double)bytes);
}

/* Whether it is worth a point of its own, being a new peak or well above the series. */
static bool consider_peak(struct memory *memory, int64_t time_ns, int64_t bytes, bool sampled)
{
    struct tree_peak *peak = tree_peak(memory->tree);
    bool higher = bytes > peak->bytes;

    if (sampled)
        memory->sampled_peak_bytes = MAX(memory->sampled_peak_bytes, bytes);
    if (higher) {
        peak->bytes = bytes;
        peak->time_ns = MAX(time_ns, memory->written_ns);
    }
    peak->estimated =
        peak->bytes - memory->sampled_peak_bytes > MAX(memory->sampled_peak_bytes / 50, MIB);
    return higher || bytes - memory->written_bytes > MAX(memory->written_bytes / 50, SMALL_BYTES);
}

/* The tree when one process was at its high-water mark, and the others held `others_bytes`. */
static void count_spike(struct memory *memory, struct process *process,
                        const struct footprint *footprint, int64_t others_bytes, int64_t time_ns)
{
    int64_t own_bytes = share_at_mark(footprint);
    int64_t bytes =
        MAX(others_bytes, 0) + own_bytes + MAX(memory->file_pss_bytes, footprint->file_bytes);

    /* One process's pages are all different, whoever else has them. */
    bytes = MAX(bytes, footprint->high_water_bytes);
    if (!consider_peak(memory, time_ns, bytes, false))
        return;
    write_point(memory, time_ns, bytes);
    if (sampled_of(process))
        traces_write_memory(memory->tree, process, memory->written_ns,
                            with_files(footprint, own_bytes));
}

struct sums {
    int64_t total_bytes, rss_bytes;
    int64_t
        held_bytes; /* anonymous; what each had at the last sample and now, so presumably between */
};

static int64_t held_share(const struct footprint *footprint)
{
    return MIN(anonymous_share(footprint, footprint->anonymous_bytes), footprint->counted_bytes);
}

static struct sums sum_up(struct memory *memory, int64_t now_ns)
{
    struct sums sums = {0};
    struct process *spiker = NULL;
    int64_t largest_anonymous_bytes = 0, largest_file_bytes = 0;
    int64_t spiker_held_bytes = 0, largest_rise_bytes = 0;

    memory->anonymous_bytes = memory->file_pss_bytes = 0;
    TREE_EACH(process, memory->tree) {
        struct footprint *footprint = footprint_of(process);
        if (!footprint)
            continue;
        int64_t held_bytes = held_share(footprint);
        if (footprint->spiked && share_at_mark(footprint) - held_bytes > largest_rise_bytes) {
            spiker = process;
            spiker_held_bytes = held_bytes;
            largest_rise_bytes = share_at_mark(footprint) - held_bytes;
        }
        footprint->spiked = false;
        footprint->counted_bytes = anonymous_share(footprint, footprint->anonymous_bytes);
        memory->anonymous_bytes += footprint->counted_bytes;
        memory->file_pss_bytes += file_share(footprint);
        largest_anonymous_bytes = MAX(largest_anonymous_bytes, footprint->anonymous_bytes);
        largest_file_bytes = MAX(largest_file_bytes, footprint->file_bytes);
        sums.held_bytes += held_bytes;
        sums.rss_bytes += footprint_rss_bytes(footprint);
    }
    sums.total_bytes = MAX(memory->anonymous_bytes, largest_anonymous_bytes) +
                       MAX(memory->file_pss_bytes, largest_file_bytes);
    /* When a spike came is not known, so it is put just before the sample that found it. */
    if (spiker)
        count_spike(memory, spiker, footprint_of(spiker), sums.held_bytes - spiker_held_bytes,
                    now_ns - 100 * NS_PER_US);
    return sums;
}

/*
 * Pages may have been shared with a fork that was not yet complete, or a child whose memory was
 * still being freed. But the shares cannot add up to less than one process has.
 */
static void restore_missing_share(struct memory *memory)
{
    struct footprint *largest = NULL;
    int64_t sum_bytes = 0;

    TREE_EACH(process, memory->tree) {
        struct footprint *footprint = footprint_of(process);
        if (!footprint)
            continue;
        sum_bytes += anonymous_share(footprint, footprint->anonymous_bytes);
        if (!largest || footprint->anonymous_bytes > largest->anonymous_bytes)
            largest = footprint;
    }
    if (!largest || sum_bytes >= largest->anonymous_bytes)
        return;
    largest->base.anonymous_pss_bytes += largest->anonymous_bytes - sum_bytes;
    largest->counted_bytes += largest->anonymous_bytes - sum_bytes;
}

/*
 * A CPU clock can lag by a scheduler tick, so a process that was passed over as idle may have run
 * another program or ended. Its old size must not be paired with the round's reading.
 */
static void read_changed_again(struct memory *memory)
{
    ARRAY_EACH(request, &memory->reader.requests) {
        struct process *process = tree_find(memory->tree, request->pid);
        const struct footprint *footprint = footprint_of(process);
        int64_t bytes = request->answered ? request->rollup.anonymous_bytes : 0;

        if (footprint && footprint->generation == request->generation &&
            llabs(footprint->anonymous_bytes - bytes) >= MIB)
            memory_read(memory, process);
    }
}

/* PSS readings only add up if they are of one moment, so a round is applied whole or not at all. */
static void apply_round(struct memory *memory)
{
    int64_t tolerance_bytes = MAX(memory->written_bytes / 100, SMALL_BYTES);

    memory->pss_budget.balance_ns -= memory->reader.cost_ns;
    read_changed_again(memory);
    if (memory->round_spoiled || memory->reader.drift_bytes > tolerance_bytes) {
        memory->changed = true;
        return;
    }
    ARRAY_EACH(request, &memory->reader.requests) {
        struct footprint *footprint = footprint_of(tree_find(memory->tree, request->pid));
        if (!request->answered || !footprint || footprint->generation != request->generation)
            continue;
        /* The last sample is restated, so that a new share does not look like a change. */
        int64_t before = anonymous_share(footprint, footprint->anonymous_bytes);
        footprint->base = request->rollup;
        int64_t correction = anonymous_share(footprint, footprint->anonymous_bytes) - before;
        footprint->counted_bytes = MAX(footprint->counted_bytes + correction, 0);
    }
    restore_missing_share(memory);
}

static void start_round(struct memory *memory, int64_t now_ns)
{
    struct pss_reader *reader = &memory->reader;

    reader->requests.count = 0;
    TREE_EACH(process, memory->tree) {
        const struct footprint *footprint = footprint_of(process);
        /* Memory that is nearly all its own needs no walk, which would hold up its page faults. */
        if (!footprint || (!footprint->shares_anonymous &&
                           footprint->file_bytes <= footprint->anonymous_bytes / 100))
            continue;
        struct pss_request request = {process->pid, footprint->generation, footprint->file_bytes};
        if (!ARRAY_PUSH(&reader->requests, request))
            return;
    }
    memory->changed = memory->round_spoiled = false;
    memory->pss_due_ns = now_ns + PSS_REFRESH_NS;
    if (reader->requests.count > 0)
        pss_reader_start(reader, tree_proc(memory->tree));
}

void memory_sample(struct memory *memory, int64_t now_ns)
{
    const struct session *session = tree_session(memory->tree);

    /* This tick knows of every fork, exec and end that could spoil a round which ended before it.
     */
    if (pss_reader_collect(&memory->reader, now_ns))
        apply_round(memory);
    struct sums sums = sum_up(memory, now_ns);
    if (memory->generations > 0)
        consider_peak(memory, now_ns, sums.total_bytes, true);
    write_point(memory, now_ns, sums.total_bytes);
    writer_sample(session->out, memory->rss_series, now_ns, (double)sums.rss_bytes);

    if (!memory->reader.busy && !memory->pss_refused && !known(session->end_ns) &&
        (memory->changed || now_ns >= memory->pss_due_ns) &&
        budget_allows(&memory->pss_budget, PSS_ALLOWANCE_NS, now_ns))
        start_round(memory, now_ns);
}

/* Samples again what has run since the last tick. Returns what the others held meanwhile. */
static int64_t sample_beside(struct memory *memory, struct process *leaving, int64_t time_ns)
{
    struct tree *tree = memory->tree;

    TREE_EACH(process, tree) {
        if (process->peak_noted || known(process->end_ns) ||
            (sampled_of(process) && sampled_of(process)->clock_ns == process_cpu_ns(process->pid)))
            continue;
        if (process_ensure_state(process, &sampled_state))
            memory_read(memory, process);
    }
    /* Its ancestors have most likely been waiting for it, with what they have now. */
    for (struct process *above = leaving->parent; above; above = above->parent)
        if (footprint_of(above))
            footprint_of(above)->counted_bytes = INT64_MAX;

    int64_t own_bytes = footprint_of(leaving) ? held_share(footprint_of(leaving)) : 0;
    struct sums sums = sum_up(memory, time_ns);
    if (!known(leaving->end_ns) && consider_peak(memory, time_ns, sums.total_bytes, true))
        write_point(memory, time_ns, sums.total_bytes);
    return sums.held_bytes - own_bytes;
}

void memory_note_peak(struct memory *memory, struct process *process, int64_t peak_rss_bytes,
                      int64_t file_rss_bytes)
{
    const struct footprint *sampled = footprint_of(process);
    int64_t now_ns = clock_now_ns(), time_ns = known_or(process->end_ns, now_ns);

    if (process->shares_memory || (sampled && peak_rss_bytes <= sampled->high_water_bytes))
        return;
    struct footprint last = sampled ? *sampled : first_footprint(memory, process, peak_rss_bytes);
    int64_t others_bytes = memory->anonymous_bytes - last.counted_bytes;
    last.high_water_bytes = peak_rss_bytes;
    last.file_bytes = MIN(known_or(file_rss_bytes, last.file_bytes), peak_rss_bytes);

    /* The last tick may be too old to say what the others hold beside something this large. */
    if (share_at_mark(&last) >= SMALL_BYTES && tree_proc_is_real(memory->tree) &&
        budget_allows(&memory->extra_budget, EXTRA_ALLOWANCE_NS, now_ns)) {
        int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        others_bytes = sample_beside(memory, process, time_ns);
        memory->extra_budget.balance_ns -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    }
    count_spike(memory, process, &last, others_bytes, time_ns);
}

void memory_follow(struct memory *memory, enum process_event event, struct process *process)
{
    struct footprint *footprint =
        footprint_of(event == PROCESS_STARTED ? process->parent : process);

    memory->changed = true;
    if (footprint && event == PROCESS_STARTED) {
        memory->round_spoiled |=
            footprint->anonymous_bytes >= SMALL_BYTES && !process->shares_memory;
    } else if (footprint) {
        memory_release(memory, process);
        *footprint = (struct footprint){0};
    }
}
