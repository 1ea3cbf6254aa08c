#include "cli/terminal/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/parse.h"
#include "base/text.h"

enum {
    DEFAULT_WIDTH = 100
};

static void say(const char *prefix, const char *format, va_list args) PRINTF_LIKE(2, 0);

static void say(const char *prefix, const char *format, va_list args)
{
    struct buffer raw = {0}, safe = {0};

    buffer_vprintf(&raw, format, args);
    text_append_plain(&safe, buffer_text(&raw));
    fprintf(stderr, "runchart: %s%s\n", prefix, safe.size ? buffer_text(&safe) : "out of memory");
    buffer_free(&raw);
    buffer_free(&safe);
}

#define SAY(prefix, format)        \
    do {                           \
        va_list args;              \
        va_start(args, format);    \
        say(prefix, format, args); \
        va_end(args);              \
    } while (0)

int cli_fail(const char *format, ...)
{
    SAY("", format);
    return STATUS_BAD_INPUT;
}

int cli_vfail(const char *format, va_list args)
{
    say("", format, args);
    return STATUS_BAD_INPUT;
}

void cli_warn(const char *format, ...)
{
    SAY("warning: ", format);
}

void cli_note(const char *format, ...)
{
    SAY("", format);
}

int cli_finish_output(int status)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail("cannot write to standard output: %s", strerror(errno));
    return status;
}

bool cli_wants_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

    return isatty(fileno(stream)) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

size_t cli_width(FILE *stream)
{
    const char *columns = getenv("COLUMNS");
    struct winsize size;
    int64_t width;

    if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        return size.ws_col;
    if (columns && parse_int(columns, &width) && width > 0 && width < 10000)
        return (size_t)width;
    return DEFAULT_WIDTH;
}
