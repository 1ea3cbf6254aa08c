/* The sentences of the findings whose kind is `overhead`. */
#include "report/wording/sentences.h"

void word_tiny_processes(struct buffer *text, struct buffer *advice, const struct summary *summary,
                         const struct finding *finding)
{
    const struct work_evidence *work = &finding->work;

    if (work->other != NO_ID)
        say_task(text, summary, work->other);
    else
        buffer_puts(text, "The command");
    buffer_puts(text, " spent ");
    say_length(text, summary, finding->cost_ns);
    buffer_printf(text, " starting %s tiny processes, among them ",
                  units_count(work->job_count).text);
    say_subject(text, summary, finding);
    buffer_putc(text, '.');
    buffer_puts(advice, "Start fewer processes: give one of them all the items in a batch, or use "
                        "the shell's builtins.");
}

void word_repeated(struct buffer *text, struct buffer *advice, const struct summary *summary,
                   const struct finding *finding)
{
    buffer_puts(text, "The same command, ");
    say_task(text, summary, finding_task(finding));
    buffer_printf(text, ", ran %s times one after another, for ",
                  units_count(finding->step_count).text);
    say_length(text, summary, finding->cost_ns);
    buffer_putc(text, '.');
    buffer_puts(advice, "If its input does not change, run it once and cache the result; otherwise "
                        "give one run all the work, or run them in parallel.");
}

static void say_in_kernel(struct buffer *text, const struct summary *summary,
                          const struct finding *finding)
{
    say_subject(text, summary, finding);
    buffer_puts(text, " computed for ");
    say_length(text, summary, finding->cost_ns);
    buffer_printf(text, ", %.0f%% of it in the kernel", 100 * finding->kernel.system_share);
}

/* Only the first tasks are counted. */
static const char *hedge(const struct finding *finding)
{
    return finding->step_count > (int64_t)finding->tasks.count ? "over" : "about";
}

void word_tiny_io(struct buffer *text, struct buffer *advice, const struct summary *summary,
                  const struct finding *finding)
{
    say_in_kernel(text, summary, finding);
    buffer_printf(text, ", on %s %s tiny reads and writes of %s each.", hedge(finding),
                  units_count(known_from_double(finding->kernel.calls)).text,
                  units_bytes(finding->kernel.call_bytes).text);
    if (steps_program(&summary->steps, finding_task(finding))->role == ROLE_SHELL)
        buffer_puts(advice, "A shell's `read` and `echo` are not buffered: give the whole loop to "
                            "one program, such as awk.");
    else
        buffer_puts(advice, "Buffer the reads and writes, or use a block size of 64 KiB or more.");
}

void word_page_faults(struct buffer *text, struct buffer *advice, const struct summary *summary,
                      const struct finding *finding)
{
    say_in_kernel(text, summary, finding);
    buffer_printf(text, ", on %s %s page faults.", hedge(finding),
                  units_count(known_from_double(finding->kernel.page_faults)).text);
    buffer_puts(advice,
                "Reuse memory instead of freeing it and allocating it again, or use huge pages.");
}

void word_kernel(struct buffer *text, struct buffer *advice, const struct summary *summary,
                 const struct finding *finding)
{
    say_in_kernel(text, summary, finding);
    buffer_puts(text, ", on system calls.");
    buffer_puts(advice,
                "See which calls with `strace -c`, and make fewer of them or move less data.");
}
