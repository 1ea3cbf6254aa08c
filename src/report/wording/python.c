/* The sentences of the findings about Python, and the line that is added to the others'. */
#include <inttypes.h>

#include "analyze/python/background.h"
#include "base/clock.h"
#include "report/wording/sentences.h"

#define LEAST_LINE_NS (100 * NS_PER_MS)

enum {
    MOST_MODULES = 3,
    LEAST_PART = 6, /* of the run, for a line to be named in the first lines */
};

/* "`train.py:12` in `load`" */
static void say_line(struct buffer *text, const struct python_line *line)
{
    buffer_putc(text, '`');
    python_append_place(text, line);
    buffer_putc(text, '`');
    if (*line->function != '<')
        buffer_printf(text, " in `%s`", line->function);
}

static void say_line_and_callee(struct buffer *text, const struct line_evidence *line)
{
    say_line(text, line->line);
    if (!line->callee || *line->callee->function == '_' || *line->callee->function == '<')
        return;
    buffer_printf(text, ", which calls `%s` of `", line->callee->function);
    python_append_module(text, line->callee, false);
    buffer_putc(text, '`');
}

static bool is_users(const struct line_evidence *line)
{
    return line->line && !(line->line->flags & PYTHON_LINE_LIBRARY);
}

/* ", at `train.py:12`" if it has nearly all of the time, or else "; 40% of it at …". */
static void say_where(struct buffer *text, const struct line_evidence *line)
{
    if (!is_users(line))
        return;
    if (line->share >= 0.95)
        buffer_puts(text, ", at ");
    else
        buffer_printf(text, "; %.0f%% of it at ", 100 * line->share);
    say_line_and_callee(text, line);
}

static void advise_speeding_up(struct buffer *advice, const struct python_line *line,
                               const struct python_line *callee)
{
    buffer_puts(advice, "Speed up ");
    say_line(advice, line);
    if (callee)
        buffer_printf(advice, ": call `%s` less often or on less data", callee->function);
    else
        buffer_puts(advice,
                    ": do less there, replace a Python loop with one call on a whole array");
    buffer_puts(advice, ", or spread the work over processes.");
}

/* Whether a coroutine waited without giving its event loop a turn. */
static bool blocks_event_loop(const struct finding *finding)
{
    return (finding->line.activities & ACTIVITY_COROUTINE) && finding->line.share >= 0.5 &&
           (finding->kind == FINDING_SLEEP || finding->kind == FINDING_NETWORK ||
            finding->kind == FINDING_SERVICE);
}

/* Puts advice that knows the line in place of the finding's own. */
static void advise_on_line(struct buffer *advice, const struct finding *finding)
{
    const struct line_evidence *line = &finding->line;

    if (finding->kind == FINDING_SERIAL && line->share >= 0.5) {
        buffer_clear(advice);
        advise_speeding_up(advice, line->line, line->callee);
    } else if (finding->kind == FINDING_IDLE && line->state == WAIT_TIMER) {
        buffer_clear(advice);
        buffer_puts(advice, "That line sleeps: shorten or drop the sleep.");
    } else if (blocks_event_loop(finding)) {
        buffer_clear(advice);
        buffer_printf(advice, "That call blocks the event loop and all its tasks: use %s instead.",
                      finding->kind == FINDING_SLEEP
                          ? "`await asyncio.sleep`"
                          : "an asynchronous client or `await asyncio.to_thread`");
    }
}

void word_python_line(struct buffer *text, struct buffer *advice, const struct finding *finding)
{
    const struct line_evidence *line = &finding->line;

    if (!line->line || finding_is_about_python(finding) || text->size == 0)
        return;
    text->size--;
    if (line->bytes > 0) {
        buffer_printf(text, "; about %s was added at ", units_bytes((double)line->bytes).text);
        say_line(text, line->line);
    } else if (finding->kind == FINDING_GPU_IDLE || finding->kind == FINDING_STRAGGLER) {
        buffer_printf(text, "; meanwhile %s spent %.0f%% of its time at ",
                      finding->kind == FINDING_GPU_IDLE ? "Python" : "that rank",
                      100 * line->share);
        say_line_and_callee(text, line);
    } else {
        say_where(text, line);
    }
    buffer_putc(text, '.');
    advise_on_line(advice, finding);
}

/* A line that only waits for the run's other lines says less than they do. */
static const struct python_line_total *telling_line(const struct summary *summary)
{
    const struct python_line_total *waiting = NULL;

    ARRAY_EACH(total, &summary->python.time.lines) {
        if (total->wall_ns < MAX(summary->totals.duration_ns / LEAST_PART, LEAST_LINE_NS))
            break;
        if ((total->line->flags & PYTHON_LINE_LIBRARY) ||
            python_line_is_background(&summary->path, summary->python.meanings, total))
            continue;
        if (total->state != WAIT_CHILD && total->state != WAIT_THREAD &&
            !(total->activities & ACTIVITY_LOADER_WAIT))
            return total;
        waiting = waiting ? waiting : total;
    }
    return waiting;
}

void word_top_python_line(struct buffer *text, struct buffer *advice, const struct summary *summary,
                          const struct finding *finding)
{
    const struct python_line_total *total = telling_line(summary);

    if (!total || (finding && finding->line.line == total->line))
        return;
    bool imports = total->activities & ACTIVITY_IMPORT;
    buffer_printf(text, "%sPython spent %s", text->size > 0 ? " " : "",
                  units_duration(total->wall_ns).text);
    if (total->thread_count > 1)
        buffer_printf(text, ", summed over %s %s,", units_count(total->thread_count).text,
                      total->task_count == total->thread_count ? "processes" : "threads");
    buffer_printf(text, " %s at ",
                  imports                       ? "importing"
                  : total->state == PYTHON_GIL  ? "waiting for the GIL"
                  : total->state == WAIT_CHILD  ? "waiting for other processes"
                  : total->state == WAIT_THREAD ? "waiting"
                                                : cause_activity(total->cause));
    say_line_and_callee(text, &(struct line_evidence){total->line, imports ? NULL : total->callee});
    buffer_putc(text, '.');
    if (!finding && !imports && total->cause != CAUSE_GPU &&
        total->cpu_ns >= MAX(summary->totals.duration_ns / 3, NS_PER_S))
        advise_speeding_up(advice, total->line, total->callee);
}

/* ": `torch` 70%, `pandas` 20%". Returns whether most of that time went to packages in use. */
static bool say_packages(struct buffer *text, const struct python_figures *python, bool only_unused)
{
    int64_t used_ns = 0;
    size_t named = 0;

    ARRAY_EACH(import, &python->imports)
        used_ns = known_sum(used_ns, import->is_used ? import->wall_ns : 0);
    ARRAY_EACH(import, &python->imports) {
        double share = (double)import->wall_ns /
                       (double)MAX(python->import_ns - (only_unused ? used_ns : 0), 1);

        if (share >= 0.1 && named < MOST_MODULES && !(only_unused && import->is_used))
            buffer_printf(text, "%s`%s` %.0f%%", named++ == 0 ? ": " : ", ", import->module,
                          100 * share);
    }
    return !only_unused && used_ns > python->import_ns / 2;
}

void word_imports(struct buffer *text, struct buffer *advice, const struct summary *summary,
                  const struct finding *finding)
{
    say_subject(text, summary, finding);
    buffer_puts(text, " spent ");
    say_length(text, summary, finding->cost_ns);
    buffer_puts(text, " in imports");
    bool are_used = say_packages(text, &summary->python, finding->python.only_unused);
    if (is_users(&finding->line) && finding->line.share >= 0.25) {
        buffer_puts(text, "; the slowest line is ");
        say_line(text, finding->line.line);
    }
    buffer_putc(text, '.');
    if (are_used)
        buffer_puts(advice, "Give each Python process more of the work, so that it starts less "
                            "often, or import only the parts that it needs.");
    else if (finding->step_count > 2)
        buffer_puts(advice, "Start Python fewer times, or import slow modules only in the "
                            "functions that need them.");
    else
        buffer_puts(advice, "Import slow modules only in the functions that need them, and move "
                            "work from the top of your own into functions.");
}

void word_gil(struct buffer *text, struct buffer *advice, const struct summary *summary,
              const struct finding *finding)
{
    buffer_puts(text, "The threads of ");
    say_task(text, summary, finding_task(finding));
    buffer_puts(text, " queued for the GIL for ");
    say_length(text, summary, finding->cost_ns);
    buffer_printf(text, ", with %.1f waiting on average", finding->python.threads);
    if (is_users(&finding->line)) {
        buffer_puts(text, "; the one that ran was mostly at ");
        say_line_and_callee(text, &finding->line);
    }
    buffer_putc(text, '.');
    buffer_puts(advice, "Only one thread runs Python at a time: use processes for this work, such "
                        "as `ProcessPoolExecutor`, or a free-threaded Python.");
}

void word_checkpoints(struct buffer *text, struct buffer *advice, const struct summary *summary,
                      const struct finding *finding)
{
    say_subject(text, summary, finding);
    buffer_puts(text, " spent ");
    say_length(text, summary, finding->cost_ns);
    buffer_printf(text, " saving %s", finding->python.count > 1 ? "checkpoints" : "a checkpoint");
    say_where(text, &finding->line);
    buffer_putc(text, '.');
    buffer_puts(advice, finding->python.count > 1
                            ? "Save less often, save less, or save in the background, as "
                              "`torch.distributed.checkpoint.async_save` does."
                            : "Save less, or to a faster disk.");
}

void word_data_loader(struct buffer *text, struct buffer *advice, const struct summary *summary,
                      const struct finding *finding)
{
    const struct python_evidence *python = &finding->python;
    const struct line_evidence *slow = &finding->line;
    bool has_workers = python->threads > 0, computes = slow->state >= PYTHON_ON_CPU;

    buffer_puts(text, "The training loop");
    if (is_users(&python->loop)) {
        buffer_puts(text, " at `");
        python_append_place(text, python->loop.line);
        buffer_putc(text, '`');
    }
    say_rank(text, summary->run, summary->run->tasks.items[finding_task(finding)].track);
    buffer_puts(text, " waited ");
    say_length(text, summary, finding->cost_ns);
    buffer_puts(text, has_workers ? " for its DataLoader, whose workers"
                                  : " for its DataLoader, which has no workers and");
    if (slow->line) {
        buffer_printf(text, " spent %.0f%% of %s time %s at ", 100 * slow->share,
                      has_workers ? "their" : "its",
                      cause_activity(computes ? CAUSE_CPU : python_state_cause(slow->state)));
        say_line_and_callee(text, slow);
    }
    buffer_putc(text, '.');
    if (!has_workers)
        buffer_printf(advice,
                      "Give the DataLoader `num_workers=%" PRId64 "`, or speed up that line.",
                      advised_cores(summary));
    else if (computes && python->threads >= 0.8 * summary->timeline.core_limit)
        buffer_puts(advice, "Speed up that line, or do its work once beforehand: the workers "
                            "already have all the cores.");
    else
        buffer_puts(advice, "Speed up that line, or raise the DataLoader's `num_workers`.");
}

void word_worker_starts(struct buffer *text, struct buffer *advice, const struct summary *summary,
                        const struct finding *finding)
{
    const struct python_evidence *python = &finding->python;

    say_task(text, summary, finding_task(finding));
    buffer_printf(text, " started its %sworkers again %s times",
                  python->loads_data ? "DataLoader's " : "", units_count(python->count - 1).text);
    if (is_users(&finding->line)) {
        buffer_puts(text, ", at ");
        say_line(text, finding->line.line);
    }
    buffer_puts(text, ", which took ");
    say_length(text, summary, finding->cost_ns);
    buffer_putc(text, '.');
    buffer_puts(advice, python->loads_data
                            ? "Give the DataLoader `persistent_workers=True`, and make it once, "
                              "outside the loop over epochs."
                            : "Make one pool of workers, and keep it for all the rounds.");
}

void word_native_threads(struct buffer *text, struct buffer *advice, const struct summary *summary,
                         const struct finding *finding)
{
    double cores = summary->timeline.core_limit;

    say_subject(text, summary, finding);
    buffer_printf(text,
                  " had about %.0f threads ready to run on %s core%s, with OpenMP's, BLAS's or "
                  "another library's, for ",
                  finding->python.threads, units_number(cores).text, cores == 1 ? "" : "s");
    say_length(text, summary, finding->cost_ns);
    say_where(text, &finding->line);
    buffer_putc(text, '.');
    buffer_printf(advice,
                  "Set `OMP_NUM_THREADS=%.0f`, and likewise `OPENBLAS_NUM_THREADS`, "
                  "`MKL_NUM_THREADS` or `torch.set_num_threads`, so that all processes together "
                  "have one thread a core.",
                  fmax(floor(cores / (double)finding->step_count), 1));
}

void word_copied_pages(struct buffer *text, struct buffer *advice, const struct summary *summary,
                       const struct finding *finding)
{
    say_subject(text, summary, finding);
    buffer_printf(text,
                  " copied about %s of %s parent's pages by writing to them, which is %.0f%% of "
                  "the peak",
                  units_bytes(finding->python.bytes).text,
                  finding->step_count > 1 ? "their" : "its",
                  100 * fmin(finding->python.bytes / (double)summary->totals.peak_memory_bytes, 1));
    if (is_users(&finding->line)) {
        buffer_puts(text, ", running mostly at ");
        say_line(text, finding->line.line);
    }
    buffer_putc(text, '.');
    buffer_puts(advice, "Even reading a Python object writes its count of references: keep the "
                        "shared data in NumPy or Arrow arrays instead of lists and dicts, and call "
                        "`gc.freeze()` before the fork.");
}
