/* The sentences of the findings whose kind is `contended`, and of `throttled`. */
#include "report/wording/sentences.h"

void word_contended(struct buffer *text, struct buffer *advice, const struct summary *summary,
                    const struct finding *finding)
{
    const struct crowd_evidence *crowd = &finding->crowd;
    double lack = crowd->wanted - crowd->got;

    say_length(text, summary, finding->cost_ns);
    buffer_puts(text, " short of CPU: ");
    if (crowd->stolen > crowd->taken_by_others && crowd->stolen >= lack / 3) {
        buffer_printf(text, "the hypervisor took %.1f of the host's %s cores, and ", crowd->stolen,
                      units_number(crowd->host_cpus).text);
        buffer_puts(advice, "Run it on a machine whose cores are not shared with other guests.");
    } else if (crowd->taken_by_others >= lack / 3) {
        buffer_printf(text, "other programs took %.1f of the host's %s cores, and ",
                      crowd->taken_by_others, units_number(crowd->host_cpus).text);
        buffer_puts(
            advice,
            "Stop the other programs or lower their priority, or run it on a quieter machine.");
    } else {
        buffer_puts(text, "though other cores were free, ");
        buffer_puts(advice, "Look for a `taskset`, a CPU binding or a quota that keeps its "
                            "processes on too few cores.");
    }
    buffer_printf(text, "the run got %.1f of the %.1f that it was ready to use.", crowd->got,
                  crowd->wanted);
}

void word_oversubscribed(struct buffer *text, struct buffer *advice, const struct summary *summary,
                         const struct finding *finding)
{
    struct quantity cores = units_number(summary->timeline.core_limit);

    buffer_printf(text, "About %.0f threads were ready to run on %s core%s for ",
                  finding->crowd.wanted, cores.text, summary->timeline.core_limit == 1 ? "" : "s");
    say_length(text, summary, finding->cost_ns);
    if (finding->tasks.count > 0) {
        buffer_puts(text, ", most of all in `");
        steps_append_like_name(&summary->steps, text, finding_task(finding));
        buffer_putc(text, '`');
    }
    buffer_putc(text, '.');
    buffer_printf(advice,
                  "Lower the number of jobs or threads to about %s, which saves time only where "
                  "they spin or crowd the caches; or use more cores.",
                  cores.text);
}

void word_lock_queue(struct buffer *text, struct buffer *advice, const struct summary *summary,
                     const struct finding *finding)
{
    const struct lock_queue_evidence *queue = &finding->lock_queue;

    buffer_puts(text, "The threads of ");
    say_task(text, summary, finding_task(finding));
    buffer_puts(text, " queued for one lock");
    if (queue->wait->on)
        buffer_printf(text, ", the mutex at `%s`,", queue->wait->on);
    buffer_puts(text, " for ");
    say_length(text, summary, finding->cost_ns);
    buffer_printf(text, ", with %.1f waiting on average.", queue->waiting_threads);
    buffer_puts(
        advice,
        "Do less while holding the lock, or give each thread its own data and merge at the end.");
}

static void word_quota(struct buffer *text, struct buffer *advice, const struct summary *summary,
                       const struct finding *finding)
{
    const struct throttled_evidence *throttled = &finding->throttled;

    buffer_puts(text, "The cgroup's CPU quota");
    if (!isnan(throttled->quota_cores))
        buffer_printf(text, " of %s core%s", units_number(throttled->quota_cores).text,
                      throttled->quota_cores == 1 ? "" : "s");
    say_rank(text, summary->run, throttled->tree);
    buffer_puts(text, " kept running out for ");
    say_length(text, summary, finding->cost_ns);
    if (throttled->held_back_ns > 0)
        buffer_printf(text, ", which held back %s of CPU time",
                      units_duration(throttled->held_back_ns).text);
    buffer_putc(text, '.');
    buffer_puts(advice, "Raise the container's or the job's CPU limit.");
}

void word_throttled(struct buffer *text, struct buffer *advice, const struct summary *summary,
                    const struct finding *finding)
{
    static const char *const brakes[BRAKE_COUNT] = {
        [BRAKE_POWER_CAP] = "its power cap",
        [BRAKE_TEMPERATURE] = "its temperature",
        [BRAKE_POWER_SUPPLY] = "the power supply's brake",
        [BRAKE_HARDWARE] = "a hardware slowdown",
    };
    const struct throttled_evidence *throttled = &finding->throttled;
    const char *joint = " was slowed by ";

    if (!throttled->gpu) {
        word_quota(text, advice, summary, finding);
        return;
    }
    say_gpu(text, summary, throttled->gpu);
    for (size_t i = 0; i < BRAKE_COUNT; i++) {
        if (throttled->brakes & 1u << i) {
            buffer_printf(text, "%s%s", joint, brakes[i]);
            joint = " and ";
        }
    }
    buffer_puts(text, " for ");
    say_length(text, summary, finding->cost_ns);
    if (throttled->clock_mhz < 0.99 * throttled->best_clock_mhz)
        buffer_printf(text, ", to %.0f MHz on average from %.0f MHz", throttled->clock_mhz,
                      throttled->best_clock_mhz);
    buffer_putc(text, '.');
    buffer_puts(advice, throttled->brakes == 1u << BRAKE_POWER_CAP
                            ? "Raise the card's power limit, if the machine allows it."
                            : "Check the card's cooling and power supply.");
}
