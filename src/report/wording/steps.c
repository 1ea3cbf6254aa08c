/* The sentences that compare steps, ranks and kernels. */
#include <inttypes.h>

#include "report/wording/sentences.h"
#include "report/wording/training.h"

/* "it spent 40 ms more in `save`" */
static void say_excess(struct buffer *text, const struct summary *summary,
                       const struct excess *excess, bool with_communication)
{
    const struct gpu_time *slow = &excess->slow.window->time, *usual = &excess->usual.window->time;
    static const char *const activities[] = {"computed", "was idle", "copied", "communicated"};
    struct top_tasks grown = {0}; /* by activity */

    if (excess->slow.loop->gpu && excess->usual.loop->gpu) {
        int64_t more_ns[] = {slow->compute_ns - usual->compute_ns, slow->idle_ns - usual->idle_ns,
                             slow->copy_ns - usual->copy_ns,
                             with_communication ? slow->exposed_ns - usual->exposed_ns : 0};

        for (uint32_t i = 0; i < COUNT_OF(more_ns); i++)
            top_tasks_offer(&grown, i, more_ns[i] > 0 ? more_ns[i] : UNKNOWN);
    }
    if (grown.count > 0)
        buffer_printf(text, ": its GPU %s for %s longer", activities[grown.ids[0]],
                      units_duration(grown.values[0]).text);
    if (excess->task != NO_ID) {
        buffer_puts(text, grown.count > 0 ? ", and " : ": ");
        say_kernel(text, summary->run->tasks.items[excess->task].name);
        buffer_printf(text, " took %s more", units_duration(excess->task_ns).text);
    }
    buffer_putc(text, '.');
}

void word_slow_step(struct buffer *text, struct buffer *advice, const struct summary *summary,
                    const struct finding *finding)
{
    const struct excess *excess = &finding->excess.excess;
    size_t others = finding->excess.other_count;

    say_task(text, summary, excess->slow.window->task);
    buffer_printf(text, " took %s, where a usual step takes %s",
                  units_duration(gpu_window_ns(excess->slow.window)).text,
                  units_duration(gpu_window_ns(excess->usual.window)).text);
    say_excess(text, summary, excess, true);
    if (others > 0)
        buffer_printf(text, " %zu other step%s slow too.", others, others == 1 ? " is" : "s are");
    buffer_puts(advice, excess->slow.window == excess->slow.loop->steps.items
                            ? "The first step often warms up: profile later ones, with the "
                              "schedule's `wait` and `warmup`."
                            : "See what only that step does, such as saving, evaluating or a new "
                              "shape of input, and do it more rarely or in the background.");
}

static void say_member(struct buffer *text, const struct summary *summary,
                       const struct training_loop *loop)
{
    const struct run *run = summary->run;
    uint32_t tree = run_enclosing_track(run, loop->thread, TRACK_TREE);

    if (tree != NO_ID && known(run->tracks.items[tree].number))
        buffer_printf(text, "rank %" PRId64, run->tracks.items[tree].number);
    else
        say_loop(text, summary, loop);
}

void word_late_rank(struct buffer *text, struct buffer *advice, const struct summary *summary,
                    const struct finding *finding)
{
    const struct excess *excess = &finding->excess.excess;

    if (finding->excess.other_count == 1)
        buffer_puts(text, "The other rank waited about ");
    else
        buffer_printf(text, "%zu other ranks each waited about ", finding->excess.other_count);
    say_share_of_loop(text, excess->slow.loop, finding->cost_ns);
    buffer_puts(text, " in collectives for ");
    say_member(text, summary, excess->slow.loop);
    say_excess(text, summary, excess, false);
    buffer_puts(advice, "Give that rank the same share of the work and data as the others, or see "
                        "whether its GPU or host is slower.");
}

void word_communication(struct buffer *text, struct buffer *advice, const struct summary *summary,
                        const struct finding *finding)
{
    say_loop(text, summary, finding->loop.loop);
    buffer_puts(text, " spent ");
    say_share_of_loop(text, finding->loop.loop, finding->cost_ns);
    buffer_puts(text, " in communication that no compute hid, longest in ");
    say_kernel(text, summary->run->tasks.items[finding_task(finding)].name);
    buffer_putc(text, '.');
    buffer_puts(advice, "Overlap it with compute, or send less, with gradient accumulation or "
                        "smaller types");
    buffer_puts(advice, finding->loop.other_count > 0
                            ? "."
                            : "; pass all ranks' traces to see whether it waits for one of them.");
}

void word_top_kernels(struct buffer *text, struct buffer *advice, const struct summary *summary,
                      const struct finding *finding)
{
    enum {
        MOST_NAMED = 3
    };
    const struct gpu_totals *gpu = finding->loop.loop->gpu;
    const struct gpu_window *whole = &finding->loop.loop->whole;
    const struct kernel_total *first = gpu_top_compute_kernel(gpu, NULL), *kernel = first;

    if (!first)
        return;
    buffer_puts(text, "The costliest kernels of ");
    say_gpu(text, summary, gpu);
    for (int named = 0; kernel && named < MOST_NAMED; named++) {
        const struct kernel_total *next = gpu_top_compute_kernel(gpu, kernel);

        buffer_puts(text, named == 0 ? " are " : next && named + 1 < MOST_NAMED ? ", " : " and ");
        say_top_kernel(text, gpu, kernel);
        kernel = next;
    }
    buffer_putc(text, '.');
    buffer_printf(
        advice, "%s `%s` cheaper: by lower precision, a fused or better kernel, or smaller inputs.",
        whole->time.idle_ns > gpu_window_ns(whole) / 4 ? "Once the GPU is kept busy, make" : "Make",
        first->operator_name);
}
