/* The sentence of `gpu-idle`. */
#include "report/wording/sentences.h"

static void say_processes(struct buffer *text, const struct summary *summary,
                          const struct gpu_idle_evidence *idle)
{
    const char *name = summary->run->tasks.items[idle->task].name;

    buffer_puts(text, ", while ");
    if (idle->count == 1) {
        say_task(text, summary, idle->task);
        buffer_printf(text, " was at %.0f%% CPU", idle->percent);
    } else if (idle->at_once == 1) {
        buffer_printf(text, "one `%s` process at a time was at %.0f%% CPU", name, idle->percent);
    } else {
        buffer_printf(text, "%.0f `%s` processes were each at %.0f%% CPU", idle->at_once, name,
                      idle->percent);
    }
}

void word_gpu_idle(struct buffer *text, struct buffer *advice, const struct summary *summary,
                   const struct finding *finding)
{
    static const char *const remedies[] = {
        [MEANWHILE_UNKNOWN] =
            "Look at what the job does between its kernels, and overlap that with them.",
        [MEANWHILE_SPAN] = "Speed that up, or overlap it with the GPU's work.",
        [MEANWHILE_DISK] = "Read the data ahead of its use, or move it to a faster disk.",
        [MEANWHILE_NOTHING] = "Remove that wait, or queue the GPU's next work before it.",
        [MEANWHILE_PROCESSES] =
            "Speed up that work on the CPU, give it more workers, or overlap it with the GPU's.",
    };
    const struct gpu_idle_evidence *idle = &finding->gpu_idle;

    say_gpu(text, summary, idle->gpu);
    buffer_puts(text, " idle for ");
    say_length(text, summary, finding->cost_ns);
    if (idle->meanwhile == MEANWHILE_SPAN)
        buffer_printf(text, ", %.0f%% of it during `%s`", idle->percent,
                      summary->run->tasks.items[idle->task].name);
    else if (idle->meanwhile == MEANWHILE_DISK)
        buffer_puts(text, ", while the processes waited on a disk");
    else if (idle->meanwhile == MEANWHILE_NOTHING)
        buffer_puts(text, ", while the processes used almost no CPU either");
    else if (idle->meanwhile == MEANWHILE_PROCESSES)
        say_processes(text, summary, idle);
    if (idle->stretch_count > 1)
        buffer_printf(text, "; the longest of %s stretches lasted %s",
                      units_count(idle->stretch_count).text,
                      units_duration(finding->end_ns - finding->start_ns).text);
    buffer_putc(text, '.');
    buffer_puts(advice, remedies[idle->meanwhile]);
}
