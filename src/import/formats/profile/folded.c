/* Folded stacks: "outer;inner COUNT" on each line, as flame graph tools and py-spy write them. */
#include <ctype.h>
#include <string.h>

#include "base/parse.h"
#include "base/text.h"
#include "import/formats/profile/profiles.h"
#include "import/text/lines.h"

#define PROCESS_PREFIX "process "

struct folded {
    struct stack_sink *sink;
    struct line_reader lines;
    bool two_counts; /* before and after, for a differential flame graph */
    bool rounded;
    struct buffer joined; /* a line of py-spy's so far: a command line may hold newlines */
};

/* Where the number that ends the text begins, if a blank and something else come before it. */
static const char *find_count(const char *start, const char *end)
{
    const char *at = end;

    while (at > start && (isdigit((unsigned char)at[-1]) || at[-1] == '.'))
        at--;
    return at < end && at - start > 1 && isblank((unsigned char)at[-1]) &&
                   isdigit((unsigned char)*at)
               ? at
               : NULL;
}

static const char *without_blanks(const char *start, const char *end)
{
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return end;
}

struct line_counts {
    size_t lines, counted, counted_twice;
    size_t nested, single_words;
};

/* A row of a table can end in a number too, but after a separator, or among nothing but numbers. */
static void survey_stack(struct line_counts *survey, const char *start, const char *end)
{
    bool has_letter = false, has_blank = false;

    for (const char *at = start; at < end; at++) {
        has_letter |= isalpha((unsigned char)*at) || (*at & 0x80);
        has_blank |= isblank((unsigned char)*at) != 0;
    }
    if (!has_letter || end[-1] == ',' || end[-1] == ';')
        return;
    survey->counted++;
    survey->counted_twice += find_count(start, end) != NULL;
    survey->nested += memchr(start, ';', (size_t)(end - start)) != NULL;
    survey->single_words += !has_blank;
}

static struct line_counts survey_lines(const char *text, size_t size)
{
    struct line_counts survey = {0};
    const char *limit = text + size;

    for (const char *line = text, *next; line < limit && survey.lines < 200; line = next) {
        for (next = line; next < limit && *next != '\n' && *next != '\r';)
            next++;
        /* A line that the head cuts says nothing, but one stack may be longer than the head. */
        if (next == limit && size >= IMPORT_HEAD_BYTES / 4 && survey.lines > 0)
            break;
        const char *end = without_blanks(line, next), *count = find_count(line, end);
        next += next < limit;
        if (end == line || *line == '#')
            continue;
        survey.lines++;
        if (count)
            survey_stack(&survey, line, without_blanks(line, count));
    }
    return survey;
}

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
    struct line_counts survey = survey_lines(head, size);
    int64_t pid;

    if (after_process(head, &pid))
        return true;
    if (survey.nested > 0)
        return 2 * survey.counted >= survey.lines;
    return survey.lines > 0 && survey.single_words == survey.lines;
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

/* "train (model.py:12)" is one function whatever the line, and its file stands for the module. */
static uint32_t python_frame(struct run_writer *out, char *text)
{
    char *file = strstr(text, " ("), *end = text + strlen(text) - 1;

    if (!file || *end != ')')
        return writer_frame(out, text, NULL);
    char *colon = strrchr(file, ':');
    *file = *end = '\0';
    if (colon && colon[1 + strspn(colon + 1, "0123456789")] == '\0')
        *colon = '\0';
    return writer_frame(out, text, file + 2);
}

static int write_stack(struct stack_sink *sink, char *text, int64_t count, struct error *err)
{
    int64_t pid = UNKNOWN;
    bool python = after_process(text, &pid) && strchr(text, '"') != strrchr(text, '"');
    const char *program = NULL;
    uint32_t stack = NO_ID;
    int rc = 0;

    if (python)
        text = split_processes(text, &pid, &program);
    for (char *name; rc == 0 && (name = strsep(&text, ";"));) {
        if (*name)
            stack = writer_stack(sink->out, stack,
                                 python ? python_frame(sink->out, name)
                                        : writer_frame(sink->out, name, NULL));
        rc = job_count(sink->in->job, 0, err);
    }
    struct stack_sample sample =
        sink_blank_sample(writer_event(sink->out, "samples", "count"),
                          stack == NO_ID ? sink_take_stack(sink) : stack, count, 1);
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
    return count && (count[-2] == ')' || count[-2] == '"') &&
           strchr(text, '"') != strrchr(text, '"');
}

static int read_line(struct folded *folded, struct error *err)
{
    char *text = folded->lines.text + strspn(folded->lines.text, " \t");
    const char *number = find_count(text, text + strlen(text));
    int64_t count, pid;

    if (folded->joined.size > 0 || after_process(text, &pid)) {
        buffer_printf(&folded->joined, "%s%s", folded->joined.size ? " " : "", text);
        if (folded->joined.failed)
            return error_no_memory(err);
        text = folded->joined.data;
        number = number ? find_count(text, text + folded->joined.size) : NULL;
        if (!ends_python_line(text, number))
            return job_check_line(folded->sink->in->job, folded->joined.size, err);
        folded->joined.size = 0;
    }
    if (!*text || *text == '#')
        return 0;
    if (!number || !parse_count(folded, number, &count)) {
        lines_skip(&folded->lines, "functions separated by semicolons, a space and a count");
        return 0;
    }
    const char *end = without_blanks(text, number);
    if (folded->two_counts && (number = find_count(text, end)))
        end = without_blanks(text, number);
    text[end - text] = '\0';
    return write_stack(folded->sink, text, count, err);
}

int folded_read(struct stack_sink *sink, struct error *err)
{
    struct folded folded = {.sink = sink, .lines = lines_of(sink->in)};
    const char *head;
    ssize_t size = input_peek(sink->in, IMPORT_HEAD_BYTES, &head, err);

    if (size <= 0)
        return (int)size;
    struct line_counts survey = survey_lines(head, (size_t)size);
    folded.two_counts = survey.counted > 1 && survey.counted_twice == survey.counted;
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
