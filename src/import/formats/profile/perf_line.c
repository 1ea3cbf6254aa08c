#include "import/formats/profile/perf_line.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"
#include "model/records.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define BLANKS " \t"

enum {
    MOST_WORDS = 16, /* before the event */
    PID_COLUMNS = 5,
    PERIOD_COLUMNS = 10,
    NAME_COLUMNS = 16,
    ADDRESS_COLUMNS = 16,
};

static struct perf_word word_at(const char *text)
{
    size_t blanks = strspn(text, BLANKS), length = strcspn(text + blanks, BLANKS "\n");

    return (struct perf_word){text + blanks, length, blanks + length};
}

static const char *end_of(struct perf_word word)
{
    return word.text + word.length;
}

static bool consists_of(struct perf_word word, const char *bytes)
{
    return word.length > 0 && strspn(word.text, bytes) == word.length;
}

static bool read_number(struct perf_word word, int64_t *out)
{
    if (!consists_of(word, DIGITS))
        return false;
    if (!scan_int(&word.text, out))
        *out = INT64_MAX;
    return true;
}

static bool read_pid(struct perf_word word, int64_t *out)
{
    return consists_of(word, DIGITS "-/") && scan_int(&word.text, out);
}

static bool is_cpu(struct perf_word word)
{
    return word.text[0] == '[' && word.text[word.length - 1] == ']' &&
           strspn(word.text + 1, DIGITS "-") == word.length - 2;
}

static bool is_event(struct perf_word word)
{
    return word.length > 1 && word.text[word.length - 1] == ':';
}

static bool is_padded_address(struct perf_word word)
{
    return word.width > ADDRESS_COLUMNS && word.length <= ADDRESS_COLUMNS &&
           consists_of(word, HEX_DIGITS) && (word.text[0] != '0' || word.length == 1);
}

/* A branch's target, the instruction's bytes, registers and branch stacks follow the frame. */
static bool ends_frame(struct perf_word word)
{
    return text_starts_with(word.text, "=> ") || text_starts_with(word.text, "ilen: ") ||
           text_starts_with(word.text, "insn: ") || text_starts_with(word.text, "ABI:") ||
           (text_starts_with(word.text, "0x") && memchr(word.text, '/', word.length));
}

static bool read_time(struct perf_word word, struct perf_line *line)
{
    size_t whole = strspn(word.text, DIGITS);
    int64_t seconds, scale = NS_PER_S;

    if (whole == 0 || (word.text[whole] != '.' && word.text[whole] != ',') ||
        whole + 2 + strspn(word.text + whole + 1, DIGITS) != word.length ||
        word.text[word.length - 1] != ':' || !scan_int(&word.text, &seconds))
        return false;
    /* With --off-cpu, perf gives its samples a time 585 years ahead. */
    line->time_ns = MIN(seconds, TIME_LIMIT_NS / NS_PER_S + 1) * NS_PER_S;
    line->time_decimals = word.length - whole - 2;
    while (*++word.text != ':')
        line->time_ns += (*word.text - '0') * (scale /= 10);
    return true;
}

/* Without call graphs the name is aligned right, so a number that ends there is part of it. */
static bool is_in_name(const struct perf_word *words, size_t index)
{
    const char *start = end_of(words[0]) - words[0].width;

    return *start == ' ' && end_of(words[index]) - start == NAME_COLUMNS &&
           words[index].width != PERIOD_COLUMNS + 1 &&
           (index == 0 || words[index].width == words[index].length + 1);
}

/* Reads backwards from words[end], as a program's name may hold blanks and digits. */
static void read_owner(const struct perf_word *words, size_t end, struct perf_line *line)
{
    bool ends_line = !known(line->time_ns) && !line->event.length;
    int64_t pid;

    if (end > 1 && consists_of(words[end - 1], DIGITS ":.") &&
        memchr(words[end - 1].text, ':', words[end - 1].length))
        end -= 2;
    if (end > 1 && consists_of(words[end - 1], "KUHGgMESp") &&
        (is_cpu(words[end - 2]) || read_pid(words[end - 2], &pid)))
        end--;
    if (end > 0 && is_cpu(words[end - 1]))
        end--;
    if (end > 0 && !is_in_name(words, end - 1) &&
        (!ends_line || words[end - 1].width >= PID_COLUMNS) && read_pid(words[end - 1], &line->pid))
        end--;
    if (end > 0)
        line->program =
            (struct perf_word){words[0].text, (size_t)(end_of(words[end - 1]) - words[0].text)};
}

/* Returns where the fields up to the event end. */
static const char *read_after_time(const struct perf_word *words, size_t time, size_t count,
                                   struct perf_line *line)
{
    size_t next = time + 1;

    read_owner(words, time, line);
    /* An address can be all digits too, but then a function follows it. */
    if (next < count && (next + 1 == count || is_event(words[next + 1])) &&
        read_number(words[next], &line->period))
        next++;
    if (next < count && is_event(words[next]))
        line->event = words[next++];
    return end_of(words[next - 1]);
}

static void read_without_time(const struct perf_word *words, size_t end, struct perf_line *line)
{
    int64_t pid;

    if (end > 0 && !is_in_name(words, end - 1)) {
        bool follows_owner = end > 2 && line->event.length &&
                             (is_cpu(words[end - 2]) || (read_pid(words[end - 2], &pid) &&
                                                         words[end - 1].width <= PID_COLUMNS));
        if ((words[end - 1].width >= PERIOD_COLUMNS || follows_owner) &&
            read_number(words[end - 1], &line->period))
            end--;
    }
    read_owner(words, end, line);
}

static const char *read_fields(const char *text, struct perf_line *line)
{
    struct perf_word words[MOST_WORDS];
    size_t count = 0, event = 0;

    for (; count < MOST_WORDS; text = end_of(words[count++])) {
        words[count] = word_at(text);
        if (words[count].length == 0 ||
            (is_padded_address(words[count]) && !is_event(word_at(end_of(words[count])))))
            break;
    }
    for (size_t i = 0; i < count; i++)
        if (read_time(words[i], line))
            return read_after_time(words, i, count, line);
    while (event < count && !is_event(words[event]))
        event++;
    if (event < count) {
        line->event = words[event];
        text = end_of(words[event]);
    }
    read_without_time(words, event, line);
    return text;
}

/* The address of the data, and its name, can come before that of the instruction. */
static void find_padded_frame(const char *text, struct perf_line *line)
{
    struct perf_word address = {0};

    for (struct perf_word word; (word = word_at(text)).length && !ends_frame(word);
         text = end_of(word)) {
        if (is_padded_address(word)) {
            address = word;
            if (line->frame.length == 0)
                line->address = word;
        } else if (address.length) {
            line->address = address;
            line->frame =
                (struct perf_word){end_of(address), (size_t)(end_of(word) - end_of(address))};
        }
    }
}

const char *perf_after_address(const char *text)
{
    struct perf_word word = word_at(text);

    return word.length <= ADDRESS_COLUMNS && consists_of(word, HEX_DIGITS) ? end_of(word) : NULL;
}

struct perf_line perf_line_parse(const char *text)
{
    struct perf_line line = {.program.text = "",
                             .event.text = "",
                             .frame.text = "",
                             .pid = UNKNOWN,
                             .time_ns = UNKNOWN,
                             .period = UNKNOWN};
    const char *rest = read_fields(text, &line), *frame = perf_after_address(rest);
    size_t length = frame ? strcspn(frame, "\n") : 0;

    line.event.length -= line.event.length > 0;
    find_padded_frame(rest, &line);
    while (length > 0 && strchr(BLANKS, frame[length - 1]))
        length--;
    /* Text that has lost its padding still shows a frame by the module at its end. */
    if (line.address.length == 0 && length > 0 && frame[length - 1] == ')') {
        line.address = word_at(rest);
        line.frame = (struct perf_word){frame, length};
    }
    return line;
}
