#include "watch/status_line.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "record/recorder.h"
#include "report/live/status.h"
#include "store/store.h"

#define UPDATE_NS (350 * NS_PER_MS)
#define PATIENCE_NS NS_PER_S

/* These are the VT100's. Setting the region moves the cursor, so that is saved around it. */
#define SAVE "\0337"
#define RESTORE "\0338"
#define WHOLE_REGION "\033[r"
#define MAKE_ROOM_BELOW "\033D\033[A"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"

enum {
    READY_FD = 0,
    LIFELINE_FD = 1,
    LOOK_INTERVAL_MS = 50,
    FEWEST_ROWS = 4,
};

struct painter {
    pid_t job; /* the recorder's process group */
    struct winsize size;
    bool is_shown;
    struct buffer text, shown_text;
};

/*
 * Not while the shell has the terminal back, or a program has left line mode to draw on all of it.
 * A command that made a process group of its own is lent the terminal, and then goes without.
 */
static bool may_show(const struct painter *painter, struct winsize *size)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    struct termios modes;

    return (foreground <= 0 || foreground == painter->job) &&
           tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) &&
           ioctl(STDERR_FILENO, TIOCGWINSZ, size) == 0 && size->ws_row >= FEWEST_ROWS;
}

static void append_line(struct buffer *out, struct painter *painter)
{
    unsigned rows = painter->size.ws_row;

    buffer_printf(out, SAVE "\033[1;%ur\033[%u;1H\033[0m" ERASE_LINE "\033[7m", rows - 1, rows);
    text_append_fitted(out, buffer_text(&painter->text), MAX(painter->size.ws_col, 1) - 1u);
    buffer_puts(out, "\033[0m" RESTORE);
    buffer_clear(&painter->shown_text);
    buffer_puts(&painter->shown_text, buffer_text(&painter->text));
}

/* In one write, which the terminal does not mix with one of the command's. */
static void paint(struct painter *painter, bool is_wanted)
{
    struct winsize size = {0};
    struct buffer out = {0};

    is_wanted = may_show(painter, &size) && is_wanted;
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    bool is_resized = size.ws_row != painter->size.ws_row || size.ws_col != painter->size.ws_col;

    /* After a resize, the line is anywhere below the cursor. */
    if (painter->is_shown && is_resized)
        buffer_puts(&out, SAVE WHOLE_REGION RESTORE ERASE_BELOW);
    else if (painter->is_shown && !is_wanted)
        buffer_printf(&out, SAVE WHOLE_REGION "\033[%u;1H" ERASE_LINE RESTORE, size.ws_row);
    bool is_new = is_wanted && (!painter->is_shown || is_resized);

    painter->size = size;
    painter->is_shown = is_wanted;
    if (is_new)
        buffer_puts(&out, MAKE_ROOM_BELOW);
    if (is_new ||
        (is_wanted && strcmp(buffer_text(&painter->text), buffer_text(&painter->shown_text)) != 0))
        append_line(&out, painter);
    if (!out.failed)
        file_write_all(STDERR_FILENO, out.data, out.size);
    buffer_free(&out);
}

static void follow(struct painter *painter, struct store_follower *follower, struct status *status)
{
    struct pollfd lifeline = {LIFELINE_FD, POLLIN};

    for (int64_t due_ns = 0; poll(&lifeline, 1, LOOK_INTERVAL_MS) == 0;) {
        if (clock_now_ns() >= due_ns) {
            due_ns = clock_now_ns() + UPDATE_NS;
            if (store_follower_update(follower, NULL) < 0)
                break;
            status_write(&painter->text, status, MAX(painter->size.ws_col, 1) - 1u);
        }
        paint(painter, true);
    }
    paint(painter, false);
}

/* Its signals are all blocked, so it may write to the terminal from outside the foreground. */
static int keep_line(void *context UNUSED)
{
    struct painter painter = {.job = getpgrp()};
    struct status *status = status_new();
    struct store_follower *follower = NULL;
    struct pollfd fds[] = {{READY_FD, POLLIN}, {LIFELINE_FD, POLLIN}};
    struct buffer path = {0};

    setpgid(0, 0);
    ioctl(STDERR_FILENO, TIOCGWINSZ, &painter.size);
    poll(fds, COUNT_OF(fds), -1);
    if (status && !fds[1].revents && record_await_path(READY_FD, &path) &&
        store_follow(buffer_text(&path), status_writer(status), &follower, NULL) == 0)
        follow(&painter, follower, status);
    store_follower_close(follower);
    status_free(status);
    buffer_free(&path);
    buffer_free(&painter.text);
    buffer_free(&painter.shown_text);
    return 0;
}

int status_line_start(struct status_line *line, struct record_options *options, struct error *err)
{
    const char *terminal = getenv("TERM");
    int ready[2] = {-1, -1}, lifeline[2] = {-1, -1};

    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return 0;
    int rc = helper_pipe(ready) < 0 || helper_pipe(lifeline) < 0
                 ? error_system(err, "cannot start the status line")
                 : helper_start(&line->helper,
                                &(struct helper_spec){.main = keep_line,
                                                      .name = "status-line",
                                                      .fds = {ready[0], lifeline[0], STDERR_FILENO},
                                                      .fd_count = 3,
                                                      .shares_group = true,
                                                      .outlives = true},
                                err);
    file_close(&ready[0]);
    file_close(&lifeline[0]);
    line->lifeline = lifeline[1];
    options->ready_fd = ready[1];
    return rc;
}

void status_line_stop(struct status_line *line)
{
    file_close(&line->lifeline);
    /* One that a stopped terminal holds up is left to give the line back later. */
    helper_wait(&line->helper, PATIENCE_NS);
    helper_release(&line->helper);
}
