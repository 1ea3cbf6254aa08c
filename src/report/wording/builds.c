/* The sentences on clang's and Bazel's traces of a build. */
#include "report/wording/sentences.h"

static void say_cost(struct buffer *text, const struct summary *summary,
                     const struct compiled *entry)
{
    double share = (double)entry->total_ns / (double)MAX(summary->compiles.total_ns, 1);

    buffer_printf(text, "`%s` took %s (%.0f%% of the compile time)", entry->name,
                  units_duration(entry->total_ns).text, 100 * fmin(share, 1));
}

static void say_spread(struct buffer *text, const struct summary *summary,
                       const struct compiled *entry)
{
    if (summary->compiles.count > 1)
        buffer_printf(text, ", in %s of the %s compiles", units_count(entry->compile_count).text,
                      units_count(summary->compiles.count).text);
    buffer_putc(text, '.');
}

void word_header(struct buffer *text, struct buffer *advice, const struct summary *summary,
                 const struct finding *finding)
{
    buffer_puts(text, "Parsing the header ");
    say_cost(text, summary, finding->compiled);
    say_spread(text, summary, finding->compiled);
    buffer_puts(advice, finding->compiled->compile_count > 1
                            ? "Include it in fewer files, trim what it includes, or precompile it."
                            : "Trim what it includes, or precompile it.");
}

void word_template(struct buffer *text, struct buffer *advice, const struct summary *summary,
                   const struct finding *finding)
{
    buffer_puts(text, "Instantiating the template ");
    say_cost(text, summary, finding->compiled);
    say_spread(text, summary, finding->compiled);
    buffer_puts(advice, finding->compiled->compile_count > 1
                            ? "Instantiate it in one file, and declare it `extern template` or "
                              "hide it behind a plain function for the others."
                            : "Use it with fewer arguments, or move it to a file that rarely "
                              "changes.");
}

void word_source(struct buffer *text, struct buffer *advice, const struct summary *summary,
                 const struct finding *finding)
{
    buffer_puts(text, "Compiling ");
    say_cost(text, summary, finding->compiled);
    buffer_puts(text, ", far longer than any other file.");
    buffer_puts(advice, "Split it, so that its parts can be compiled side by side.");
}

void word_analysis(struct buffer *text, struct buffer *advice, const struct summary *summary,
                   const struct finding *finding)
{
    buffer_puts(text, "The critical path's first action began only after ");
    say_length(text, summary, finding->cost_ns);
    buffer_puts(text, ", which went to starting, fetching, loading and analysis");
    if (finding->tasks.count > 0) {
        buffer_puts(text, ", such as ");
        say_task(text, summary, finding_task(finding));
    }
    buffer_putc(text, '.');
    buffer_puts(advice, "Keep Bazel's server running and its flags the same between builds, so "
                        "that it reuses its repositories and analysis.");
}

void word_job_slots(struct buffer *text, struct buffer *advice, const struct summary *summary,
                    const struct finding *finding)
{
    buffer_puts(text, "Actions of the critical path waited ");
    say_length(text, summary, finding->cost_ns);
    buffer_puts(text, " to start while others ran, longest ");
    say_task(text, summary, finding_task(finding));
    buffer_putc(text, '.');
    buffer_puts(advice, "Raise `--jobs`, or build on more cores.");
}

void word_long_action(struct buffer *text, struct buffer *advice, const struct summary *summary,
                      const struct finding *finding)
{
    say_task(text, summary, finding_task(finding));
    buffer_puts(text, " held the critical path for ");
    say_length(text, summary, finding->cost_ns);
    buffer_putc(text, '.');
    buffer_puts(advice, "Split its target, speed it up, or let a cache supply its result.");
}
