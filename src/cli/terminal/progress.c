#include "cli/terminal/progress.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "base/unknown.h"
#include "cli/terminal/terminal.h"

enum {
    BAR_COLUMNS = 20,
    OTHER_COLUMNS = 50 /* all but the name */
};

static const char erase_line[] = "\r\033[K";

static void erase_and_stop(int number)
{
    ssize_t written UNUSED = write(STDERR_FILENO, erase_line, sizeof(erase_line) - 1);

    signal(number, SIG_DFL);
    raise(number);
}

bool progress_begin(struct progress *progress)
{
    const char *terminal = getenv("TERM");

    *progress = (struct progress){.next_ns = clock_now_ns() + 400 * NS_PER_MS};
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void progress_show(void *context, const char *name, int64_t done_bytes, int64_t total_bytes)
{
    struct progress *progress = context;
    struct buffer line = {0};
    int64_t now_ns = clock_now_ns();

    if (now_ns < progress->next_ns)
        return;
    progress->next_ns = now_ns + 100 * NS_PER_MS;
    if (!progress->shown) {
        sigaction(SIGINT, NULL, &progress->interrupt_before);
        if (progress->interrupt_before.sa_handler == SIG_DFL)
            sigaction(SIGINT, &(struct sigaction){.sa_handler = erase_and_stop}, NULL);
        progress->shown = true;
    }
    buffer_printf(&line, "%sReading ", erase_line);
    text_append_fitted(&line, name, MAX(cli_width(stderr), OTHER_COLUMNS + 8) - OTHER_COLUMNS);
    if (total_bytes > 0) {
        double share = fmin((double)done_bytes / (double)total_bytes, 1);
        buffer_puts(&line, " [");
        for (int i = 0; i < BAR_COLUMNS; i++)
            buffer_putc(&line, i < share * BAR_COLUMNS ? '#' : '.');
        buffer_printf(&line, "] %3.0f%%", 100 * share);
    }
    buffer_printf(&line, " %s", units_bytes((double)done_bytes).text);
    file_write_all(STDERR_FILENO, line.data, line.size);
    buffer_free(&line);
}

void progress_end(struct progress *progress)
{
    if (!progress->shown)
        return;
    file_write_all(STDERR_FILENO, erase_line, sizeof(erase_line) - 1);
    sigaction(SIGINT, &progress->interrupt_before, NULL);
}
