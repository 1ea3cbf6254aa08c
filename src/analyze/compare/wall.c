#include "analyze/compare/wall.h"

#include <ctype.h>

#include "analyze/summary/summary.h"

enum {
    MOST_DIFFERING_BYTES = 80
};

/* "make -j2", "xz -T1" or "make": the program with the number of jobs that it was given. */
static void list_tools(struct buffer *tools, const struct summary *summary)
{
    bool is_listed[UINT8_MAX + 1] = {0};

    for (uint32_t id = 0; id < summary->run->tasks.count; id++) {
        const struct program *program = steps_program(&summary->steps, id);
        const struct task *task = &summary->run->tasks.items[id];
        if (!program->option || !task->argv || is_listed[summary->steps.programs[id]])
            continue;
        is_listed[summary->steps.programs[id]] = true;
        int64_t jobs = program_jobs(program, task);
        buffer_printf(tools, "%.*s", (int)strcspn(program->names + 1, " "), program->names + 1);
        if (known(jobs))
            buffer_printf(tools, " %s%lld", program->option, (long long)jobs);
        buffer_putc(tools, '\n');
    }
}

bool wall_side_add(struct wall_side *side, const struct summary *summary)
{
    const char *title = run_fact(summary->run, NO_ID, FACT_TITLE);
    double weight = 1 / (double)++side->run_count;

    side->lacks_path |= summary->path.segments.count == 0;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        side->by_cause_ns[cause] +=
            ((double)summary->path.by_cause_ns[cause] - side->by_cause_ns[cause]) * weight;
    side->work_ns += (known_to_double(summary->work_ns) - side->work_ns) * weight;
    if (side->run_count == 1 && title && run_fact(summary->run, NO_ID, FACT_CAPTURE)) {
        buffer_puts(&side->command, title);
        list_tools(&side->tools, summary);
    }
    return !side->command.failed && !side->tools.failed;
}

void wall_side_free(struct wall_side *side)
{
    buffer_free(&side->command);
    buffer_free(&side->tools);
}

struct line {
    const char *text;
    size_t size;
};

static bool is_boundary(struct line line, size_t at)
{
    return at == 0 || at == line.size || line.text[at] == ' ' || line.text[at - 1] == ' ';
}

/* Keeps the words between the start and the end that two commands share, if it is one program. */
static bool keep_difference(const struct line lines[2], struct wall_change *out)
{
    size_t name_size = strcspn(lines[0].text, " \n"), shorter = MIN(lines[0].size, lines[1].size);
    size_t start = 0, end = 0;

    while (start < shorter && lines[0].text[start] == lines[1].text[start])
        start++;
    if (start < name_size || !is_boundary(lines[1], name_size) ||
        (start == shorter && lines[0].size == lines[1].size))
        return false;
    while (!is_boundary(lines[0], start) || !is_boundary(lines[1], start))
        start--;
    while (start + end < shorter &&
           lines[0].text[lines[0].size - end - 1] == lines[1].text[lines[1].size - end - 1])
        end++;
    while (!is_boundary(lines[0], lines[0].size - end) ||
           !is_boundary(lines[1], lines[1].size - end))
        end--;
    /* A bare number means nothing without its option. */
    if (start > name_size + 1 && isdigit((unsigned char)lines[0].text[start]))
        for (start--; lines[0].text[start - 1] != ' ';)
            start--;
    if (MAX(lines[0].size, lines[1].size) - start - end > MOST_DIFFERING_BYTES)
        return false;
    buffer_append(&out->program, lines[0].text, name_size);
    for (size_t side = 0; side < 2; side++) {
        struct line words = {lines[side].text + start, lines[side].size - start - end};
        for (; words.size > 0 && words.text[0] == ' '; words.size--)
            words.text++;
        while (words.size > 0 && words.text[words.size - 1] == ' ')
            words.size--;
        buffer_append(&out->arguments[side], words.text, words.size);
    }
    return true;
}

/* The command itself, or else a build tool that a script started. */
static void find_differing_arguments(struct wall_side sides[2], struct wall_change *out)
{
    struct line commands[2];

    for (size_t side = 0; side < 2; side++)
        commands[side] = (struct line){buffer_text(&sides[side].command), sides[side].command.size};
    if (keep_difference(commands, out))
        return;
    for (const char *a = buffer_text(&sides[0].tools); *a; a = strchr(a, '\n') + 1)
        for (const char *b = buffer_text(&sides[1].tools); *b; b = strchr(b, '\n') + 1)
            if (keep_difference((struct line[]){{a, strcspn(a, "\n")}, {b, strcspn(b, "\n")}}, out))
                return;
}

/* A build log cannot tell computing from waiting, so all of its steps' time counts as work. */
static bool counts_as_work(const struct wall_side sides[2], enum cause cause)
{
    bool is_build_log =
        sides[0].by_cause_ns[CAUSE_CPU] == 0 && sides[1].by_cause_ns[CAUSE_CPU] == 0;

    return cause <= CAUSE_CPU_WAIT || (cause == CAUSE_UNKNOWN && is_build_log);
}

bool wall_change_explain(struct wall_side sides[2], struct wall_change *out)
{
    double working_ns[2] = {0};

    out->is_known = !sides[0].lacks_path && !sides[1].lacks_path;
    if (!out->is_known)
        return true;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (!counts_as_work(sides, cause))
            out->waiting_ns[cause] = sides[1].by_cause_ns[cause] - sides[0].by_cause_ns[cause];
        for (size_t side = 0; side < 2 && counts_as_work(sides, cause); side++)
            working_ns[side] += sides[side].by_cause_ns[cause];
    }
    for (size_t side = 0; side < 2; side++)
        out->at_once[side] = working_ns[side] > 0 ? sides[side].work_ns / working_ns[side] : NAN;
    if (out->at_once[0] > 0 && out->at_once[1] > 0)
        out->parallelism_ns = working_ns[1] - sides[1].work_ns / out->at_once[0];
    out->work_ns = working_ns[1] - working_ns[0] - out->parallelism_ns;

    /* Work that was ready but had no core ran less at once for a reason of its own. */
    double queued_ns = sides[1].by_cause_ns[CAUSE_CPU_WAIT] - sides[0].by_cause_ns[CAUSE_CPU_WAIT];
    if (queued_ns * out->parallelism_ns > 0) {
        out->waiting_ns[CAUSE_CPU_WAIT] =
            copysign(fmin(fabs(queued_ns), fabs(out->parallelism_ns)), queued_ns);
        out->parallelism_ns -= out->waiting_ns[CAUSE_CPU_WAIT];
    }
    find_differing_arguments(sides, out);
    return !out->program.failed && !out->arguments[0].failed && !out->arguments[1].failed;
}

void wall_change_free(struct wall_change *change)
{
    buffer_free(&change->program);
    buffer_free(&change->arguments[0]);
    buffer_free(&change->arguments[1]);
}
