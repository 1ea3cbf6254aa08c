#include "record/describe.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "record/os/helper.h"
#include "record/os/wait_status.h"
#include "record/tree/account.h"

enum {
    SURVIVORS_NAMED = 5
};

void describe_start(struct session *session, const struct rank *rank)
{
    struct run_writer *out = session->out;
    char host[256] = "", folder[4096];

    gethostname(host, sizeof(host) - 1);
    session->host_track = writer_track(out, TRACK_HOST, NO_ID, host, UNKNOWN);
    session->tree_track = writer_track(out, TRACK_TREE, session->host_track, "", rank->number);
    writer_fact(out, NO_ID, FACT_VERSION, "%s", RUNCHART_VERSION);
    writer_fact(out, NO_ID, FACT_INTERVAL_NS, "%" PRId64, session->options->interval_ns);
    if (session->options->target == RECORD_COMMAND && getcwd(folder, sizeof(folder)))
        writer_fact(out, NO_ID, FACT_DIRECTORY, "%s", folder);
    if (rank->launcher)
        writer_fact(out, NO_ID, FACT_LAUNCHER, "%s", rank->launcher);
    if (known(rank->count))
        writer_fact(out, NO_ID, FACT_RANK_COUNT, "%" PRId64, rank->count);
#ifdef RUNCHART_POSIX
    writer_fact(out, session->host_track, FACT_CPUS, "%ld", sysconf(_SC_NPROCESSORS_ONLN));
#endif
}

void describe_target(struct session *session)
{
    const struct process *target = tree_find(session->tree, session->pid);
    struct buffer title = {0};

    if (target && target->invocation)
        text_append_command(&title, target->invocation->argv, target->invocation->argv_size);
    if (target && title.size == 0)
        buffer_printf(&title, "pid %d", session->pid);
    writer_fact(session->out, NO_ID, FACT_TITLE, "%s",
                target ? buffer_text(&title) : "the whole system");
    if (session->options->target == RECORD_SYSTEM)
        writer_fact(session->out, NO_ID, FACT_WHOLE_SYSTEM, "1");
    writer_fact(session->out, NO_ID, FACT_CAPTURE, "%s", session->capture);
    buffer_free(&title);
}

static void set_totals(struct outcome *outcome, const struct tree *tree, struct usage total)
{
    total = account_known_part(tree, total);
    outcome->cpu_ns = total.cpu_ns;
    outcome->read_bytes = total.read_bytes;
    outcome->write_bytes = total.write_bytes;
}

static void set_peak(struct outcome *outcome, const struct tree_peak *peak)
{
    outcome->flags |= peak->estimated ? OUTCOME_PEAK_ESTIMATED : 0;
    outcome->peak_memory_bytes = peak->bytes;
    outcome->peak_memory_time_ns = MIN(peak->time_ns, outcome->end_ns);
    outcome->peak_memory_min_bytes = peak->estimated ? peak->min_bytes : UNKNOWN;
    outcome->peak_memory_max_bytes = peak->estimated ? peak->max_bytes : UNKNOWN;
}

struct outcome describe_progress(const struct session *session, int64_t end_ns)
{
    struct tree *tree = session->tree;
    struct outcome outcome = outcome_blank();

    outcome.start_ns = session->start_ns;
    outcome.end_ns = end_ns;
    outcome.wall_clock_ns = session->wall_clock_ns;
    set_totals(&outcome, tree, tree_proc(tree) >= 0 ? account_total(tree) : USAGE_UNKNOWN);
    set_peak(&outcome, tree_peak(tree));
    outcome.recorder_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) + helper_usage().cpu_ns;
    return outcome;
}

static void name_survivors(struct session *session)
{
    const struct tree *tree = session->tree;
    struct buffer names = {0};
    size_t named = 0;

    for (const struct process *process = tree_next(tree, NULL); process && named < SURVIVORS_NAMED;
         process = tree_next(tree, process))
        buffer_printf(&names, "%s%s (pid %d)", named++ ? ", " : "",
                      process->invocation ? process->invocation->name : "?", process->pid);
    if (tree_count(tree) > named)
        buffer_printf(&names, " and %zu more", tree_count(tree) - named);
    writer_warn(session->out, "Still running when the recording ended: %s.%s", buffer_text(&names),
                session->options->wait_all ? "" : " --wait-all waits for such processes.");
    buffer_free(&names);
}

static void warn_of_unattributed(struct session *session, int64_t total_ns, int64_t attributed_ns)
{
    int64_t missing_ns = amount_less(total_ns, attributed_ns);

    /* The summary tells of any share. A large one makes its tables misleading. */
    if (missing_ns > MAX(total_ns / 4, 20 * NS_PER_MS))
        writer_warn(session->out,
                    "%s of CPU time (%.0f%%) could not be attributed: it is in the total, but was "
                    "used by processes that were missed or only sampled.",
                    units_duration(missing_ns).text, 100.0 * (double)missing_ns / (double)total_ns);
}

/*
 * The kernel tells the peak of the largest process, which no tier or sample may have seen. The tree
 * held about that at least, and at most that for each of its processes.
 */
static void bound_peak(struct tree_peak *peak, int64_t largest_bytes, bool saw_every_process)
{
    if (!known(largest_bytes))
        return;
    if (largest_bytes - largest_bytes / 20 > MAX(peak->bytes, peak->largest_rss_bytes)) {
        if (known(peak->max_bytes) && peak->max_bytes < largest_bytes)
            peak->max_bytes += largest_bytes;
        peak->bytes = largest_bytes;
        peak->time_ns = UNKNOWN;
        peak->estimated = true;
    }
    if (saw_every_process) {
        int64_t most_bytes = peak->most_processes * MAX(largest_bytes, peak->largest_rss_bytes);
        peak->max_bytes = MIN(peak->max_bytes, MAX(most_bytes, peak->bytes));
    }
}

struct outcome describe_end(struct session *session, const struct children *children,
                            const struct ticker *ticker)
{
    struct outcome outcome = describe_progress(session, session->end_ns);
    struct tree *tree = session->tree;
    struct usage total = account_total(tree), attributed = account_attributed(tree);

    TREE_EACH(process, tree)
        tree_write_task(tree, process);
    /* The kernel's total lacks children whose parent ignored SIGCHLD, which the tasks have. */
    if (session->options->target == RECORD_COMMAND)
        total = usage_sum(children_usage(children), account_live_total(tree));
    total = usage_max(total,
                      usage_less(attributed, (struct usage){account_estimated_cpu_ns(tree), 0, 0}));
    set_totals(&outcome, tree, total);
    bound_peak(tree_peak(tree), children_largest_rss(children),
               strcmp(session->capture, "bpf") == 0 || strcmp(session->capture, "ptrace") == 0);
    set_peak(&outcome, tree_peak(tree));

    struct ending ending = wait_status_decode(children->wait_status);
    outcome.exit_code = ending.exit_code;
    outcome.signal = ending.signal;

    if (session->options->target == RECORD_COMMAND && tree_count(tree) > 0)
        name_survivors(session);
    warn_of_unattributed(session, total.cpu_ns, attributed.cpu_ns);
    if (ticker->longest_stride > 1)
        writer_warn(session->out,
                    "Sampling could not keep up at %s, and slowed to as little as one "
                    "sample in %s.",
                    units_duration(ticker->interval_ns).text,
                    units_duration(ticker->interval_ns * ticker->longest_stride).text);
    return outcome;
}
