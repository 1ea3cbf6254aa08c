/* Folded stacks: "outer;inner COUNT" on each line, as flame graph tools and py-spy write them. */
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"
#include "import/formats/profile/folded_survey.h"
#include "import/formats/profile/profiles.h"
#include "import/text/lines.h"

#define PROCESS_PREFIX "process "

struct folded {
    struct stack_sink *sink;
    struct line_reader lines;
    struct profile_event event;
    int64_t period; /* what a count of 1 weighs */
    bool two_counts, rounded, is_austin;
    struct buffer joined; /* a line of py-spy's so far: a command line may hold newlines */
};

/* The pid in `process 123:"`, with which py-spy begins a frame that holds a command line. */
static const char *after_process(const char *text, int64_t *pid)
{
    if (!text_starts_with(text, PROCESS_PREFIX))
        return NULL;
    text += strlen(PROCESS_PREFIX);
    return scan_int(&text, pid) && text_starts_with(text, ":\"") ? text + 2 : NULL;
}

static bool recognizes(const void *head, size_t size)
{
    int64_t pid;

    return after_process(head, &pid) || text_starts_with(head, "# austin: ") ||
           folded_survey(head, size).is_folded;
}

/*
 * Takes py-spy's processes off the front, and returns the Python frames. A command line may hold
 * any text, so the frames are what follows the last quote.
 */
static char *split_processes(char *stack, int64_t *pid, const char **program)
{
    char *quote = strrchr(stack, '"');
    const char *command = after_process(stack, pid), *next;

    *quote = '\0';
    for (char *at = stack; (at = strstr(at, "\";" PROCESS_PREFIX)); at += 2) {
        int64_t child;
        if ((next = after_process(at + 2, &child))) {
            command = next;
            *pid = child;
        }
    }
    stack[command - stack + strcspn(command, " ")] = '\0';
    *program = text_base_name(command);
    return quote + 1;
}

/* Austin begins each stack with "P123;T0:123;", and states in comments what its numbers are. */
static char *after_austin_thread(char *text, int64_t *pid)
{
    const char *at = text + 1;

    if (*text != 'P' || !scan_int(&at, pid) || !text_starts_with(at, ";T"))
        return text;
    return text + (at - text) + 1 + strcspn(at + 1, ";");
}

static void read_comment(struct folded *folded, const char *text)
{
    if (text_starts_with(text, "# austin: "))
        folded->is_austin = true;
    if (!folded->is_austin || !text_starts_with(text, "# mode: "))
        return;
    bool is_memory = text_ends_with(text, "memory");
    folded->event.name = is_memory ? "memory" : text_ends_with(text, "cpu") ? "cpu" : "wall";
    folded->event.unit = is_memory ? "bytes" : "nanoseconds";
    folded->period = is_memory ? 1 : NS_PER_US;
}

static int write_stack(struct folded *folded, char *text, int64_t count, struct error *err)
{
    struct stack_sink *sink = folded->sink;
    int64_t pid = UNKNOWN;
    const char *program = NULL;
    uint32_t stack = NO_ID;
    int rc = 0;

    if (after_process(text, &pid) && strchr(text, '"') != strrchr(text, '"'))
        text = split_processes(text, &pid, &program);
    else if (folded->is_austin)
        text = after_austin_thread(text, &pid);
    for (char *name; rc == 0 && (name = strsep(&text, ";"));) {
        if (*name)
            stack = writer_stack(sink->out, stack, sink_named_frame(sink, name));
        rc = job_count(sink->in->job, 0, err);
    }
    struct stack_sample sample =
        sink_blank_sample(writer_event(sink->out, folded->event.name, folded->event.unit),
                          stack == NO_ID ? sink_empty_stack(sink) : stack, count, folded->period);
    sample.program = program;
    return rc < 0 || count == 0 ? rc : sink_write(sink, pid, sample, err);
}

static bool parse_count(struct folded *folded, const char *text, int64_t *count)
{
    double value;

    if (parse_int(text, count))
        return true;
    if (!parse_double(text, &value) || !known(*count = known_from_double(value)))
        return false;
    folded->rounded |= (double)*count != value;
    return true;
}

/* A line of py-spy's is whole when its count follows a frame or a command line. */
static bool ends_python_line(const char *text, const char *count)
{
    return count && count - text >= 2 && (count[-2] == ')' || count[-2] == '"') &&
           strchr(text, '"') != strrchr(text, '"');
}

static int read_line(struct folded *folded, struct error *err)
{
    char *line = folded->lines.text, *text = line + strspn(line, " \t");
    char *last_word = strrchr(text, ' ');
    int64_t count, pid;

    /* Austin's full mode gives the time, whether the thread was idle, and the memory. */
    if (folded->is_austin && last_word)
        last_word[strcspn(last_word, ",")] = '\0';
    const char *number = folded_find_count(line, text + strlen(text));

    if (folded->joined.size > 0 || after_process(text, &pid)) {
        buffer_printf(&folded->joined, "%s%s", folded->joined.size ? " " : "", text);
        if (folded->joined.failed)
            return error_no_memory(err);
        text = folded->joined.data;
        number = number ? folded_find_count(text, text + folded->joined.size) : NULL;
        if (!ends_python_line(text, number))
            return job_check_line(folded->sink->in->job, folded->joined.size, err);
        folded->joined.size = 0;
    }
    if (*text == '#')
        read_comment(folded, text);
    if (!*text || *text == '#')
        return 0;
    if (!number || !parse_count(folded, number, &count)) {
        lines_skip(&folded->lines, "functions separated by semicolons, a space and a count");
        return 0;
    }
    const char *end = folded_trim(text, number);
    if (folded->two_counts && (number = folded_find_count(text, end)))
        end = folded_trim(text, number);
    text[end - text] = '\0';
    return write_stack(folded, text, count, err);
}

int folded_read(struct stack_sink *sink, struct error *err)
{
    struct folded folded = {
        .sink = sink, .lines = lines_of(sink->in), .event = {"samples", "count"}, .period = 1};
    const char *head;
    ssize_t size = input_peek(sink->in, IMPORT_HEAD_BYTES, &head, err);

    if (size <= 0)
        return (int)size;
    struct folded_survey survey = folded_survey(head, (size_t)size);
    if (survey.has_other_separator)
        return error_set(err, -EINVAL,
                         "its functions are separated by tabs or commas, where folded stacks have "
                         "semicolons");
    folded.two_counts = survey.has_two_counts;
    while (profile_next_line(&folded.lines, err))
        folded.lines.status = read_line(&folded, err);
    if (folded.joined.size > 0)
        input_mark_cut(sink->in);
    if (folded.two_counts)
        job_warn(sink->in->job, "Each line of %s has two counts, and the second was read.",
                 sink->in->name);
    if (folded.rounded)
        job_warn(sink->in->job, "The counts in %s were rounded to whole numbers.", sink->in->name);
    buffer_free(&folded.joined);
    return lines_close(&folded.lines);
}

static int import(struct input *in, struct run_writer *out, struct error *err)
{
    return profile_import(folded_read, in, out, err);
}

const struct importer folded_importer = {"folded", recognizes, import, IMPORTER_GUESSES};
