/* Takes the file and the line off a frame's name, so that a function is one whatever its lines. */
#include <string.h>

#include "base/text.h"
#include "import/formats/profile/profiles.h"

/* The colon of the ":123" that ends the text, or NULL. */
static char *find_line(char *text)
{
    char *colon = strrchr(text, ':');

    return colon && colon > text && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] ? colon
                                                                                            : NULL;
}

static bool is_source_file(const char *start, const char *end)
{
    static const char *const endings[] = {".py", ".pyx", ".rb", ".php",  ".js",  ".mjs", ".ts",
                                          ".c",  ".h",   ".cc", ".cpp",  ".hpp", ".rs",  ".go",
                                          ".jl", ".lua", ".R",  ".java", ".kt"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t length = strlen(endings[i]);
        if ((size_t)(end - start) > length && memcmp(end - length, endings[i], length) == 0)
            return true;
    }
    /* Python's <string> and <frozen importlib._bootstrap>. */
    return end > start && *start == '<' && end[-1] == '>';
}

/* py-spy's "train (job.py:21)", or without lines "train (job.py)". */
static bool split_parentheses(char *text, const char **file)
{
    char *open = strstr(text, " ("), *close = text + strlen(text) - 1;

    if (!open || open == text || *close != ')')
        return false;
    *close = '\0';
    char *end = find_line(open + 2);
    if (!end && !is_source_file(open + 2, close)) {
        *close = ')';
        return false;
    }
    *(end ? end : close) = *open = '\0';
    *file = open + 2;
    return true;
}

/* Two names that a line number followed, in either order. */
static bool split_pair(char *text, char *separator, size_t size, const char **function,
                       const char **file)
{
    char *second = separator ? separator + size : NULL;

    if (!second || separator == text || !*second)
        return false;
    bool file_is_first = is_source_file(text, separator);
    if (!file_is_first && !is_source_file(second, second + strlen(second)))
        return false;
    /* "<module>:job.py" has two that could be files. */
    file_is_first &= *second == '<' || !is_source_file(second, second + strlen(second));
    *separator = '\0';
    *function = file_is_first ? second : text;
    *file = file_is_first ? text : second;
    return true;
}

/* Austin's "job.py:train:21", rbspy's "train - job.rb:21", and Java's "Job.train:21". */
static bool split_line_number(char *text, const char **function, const char **file)
{
    char *line = find_line(text);

    if (!line)
        return false;
    *line = '\0';
    if (split_pair(text, strstr(text, " - "), 3, function, file) ||
        split_pair(text, strrchr(text, ':'), 1, function, file) ||
        (strchr(text, '.') && !strpbrk(text, " :") && !is_source_file(text, line)))
        return true;
    *line = ':';
    return false;
}

/* "app`train+0x1f" or "app!train+0x1f". In a plain "app+0x1f" the offset may be all that is known.
 */
static void cut_offset(char *text)
{
    char *plus = strrchr(text, '+');

    if (plus && text_starts_with(plus, "+0x") && strpbrk(text, "`!") &&
        !plus[3 + strspn(plus + 3, "0123456789abcdefABCDEF")])
        *plus = '\0';
}

uint32_t sink_named_frame(struct stack_sink *sink, char *text)
{
    const char *function = text, *file = NULL;

    if (strpbrk(text, "(:+") && !split_parentheses(text, &file) &&
        !split_line_number(text, &function, &file))
        cut_offset(text);
    return writer_frame(sink->out, function, file);
}
