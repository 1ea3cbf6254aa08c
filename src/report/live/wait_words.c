#include "report/live/wait_words.h"

#include <inttypes.h>

#include "analyze/tasks/label.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_WAIT_NS (500 * NS_PER_MS)
/* A process that has no wait and uses more is running, whatever its last sample found. */
#define RUNNING_CORES 0.5

enum {
    OUTSIDER_WIDTH = 48
};

/* A wait reads as its head, then its object if it has one, and then its other party. */
static const struct {
    const char *brief, *head, *before_object, *before_party;
    bool is_held_up, has_path;
} words[WAIT_KIND_COUNT] = {
    [WAIT_UNKNOWN] = {"blocked", "something that the kernel does not name", " in ", ", from "},
    [WAIT_OTHER] = {"blocked", "the kernel", " in ", ", from "},
    [WAIT_CHILD] = {"child", "its child", " ", " "},
    [WAIT_PIPE_READ] = {"input", "input", " on ", " from ", true, true},
    [WAIT_PIPE_WRITE] = {"full pipe", "room in the full pipe", " ", " to ", true, true},
    [WAIT_CONNECT] = {"connection", "a connection", " to ", ", served by ", true},
    [WAIT_RECEIVE] = {"answer", "an answer", " from ", ", served by ", true},
    [WAIT_SEND] = {"sending", "room to send", " to ", ", served by ", true},
    [WAIT_ACCEPT] = {"a client", "a client", " on ", " from "},
    [WAIT_SERVICE] = {"service", "a service", " at ", ", served by ", true, true},
    [WAIT_FILE_SYNC] = {"disk sync", "a sync", " of ", ", by ", true, true},
    [WAIT_FILE_IO] = {"disk", "the disk", " for ", ", by ", true, true},
    [WAIT_PAGE_IN] = {"paging in", "pages", " of ", ", by ", true, true},
    [WAIT_FILE_LOCK] = {"lock", "the lock", " on ", ", held by ", true, true},
    [WAIT_THREAD_LOCK] = {"mutex", "a mutex", " at ", ", held by ", true},
    [WAIT_THREAD] = {"another thread", "another thread", " ", " of "},
    [WAIT_TIMER] = {"sleep", "a timer", " ", " of "},
    [WAIT_TERMINAL] = {"terminal", "the terminal", " ", " of ", true},
    [WAIT_STOPPED] = {"stopped", "a signal to continue", " ", " from ", true},
    [WAIT_GPU] = {"GPU", "the GPU", " ", " of "},
};

bool wait_holds_up(enum wait_kind kind)
{
    return words[kind].is_held_up;
}

enum wait_weight wait_weigh(enum wait_kind kind, int64_t waited_ns, double run_cores)
{
    if (waited_ns < LEAST_WAIT_NS || kind == WAIT_CHILD)
        return WEIGHT_NONE;
    if (kind == WAIT_FILE_LOCK || kind == WAIT_STOPPED)
        return WEIGHT_LOCKED;
    if (kind != WAIT_PIPE_READ && wait_holds_up(kind))
        return WEIGHT_HELD_UP;
    if (!(run_cores < IDLE_CORES))
        return WEIGHT_NONE;
    return kind == WAIT_PIPE_READ ? WEIGHT_INPUT : WEIGHT_ROUTINE;
}

static const struct task *other_task(const struct moment *moment, const struct row *row)
{
    const struct row *awaited = moment_awaited(moment, row);

    if (awaited || row->wait->other_task == NO_ID)
        return awaited ? awaited->task : NULL;
    return &moment->history->run->tasks.items[row->wait->other_task];
}

void say_wait_briefly(struct buffer *out, const struct thread_wait *wait, const struct task *other)
{
    bool has_party = other || wait->outsider_pid != 0;
    /* In a narrow column, an address says more than its server, and a holder more than its file. */
    bool shows_object = wait->on && !(has_party && words[wait->kind].has_path);

    has_party &= other || !shows_object;
    buffer_puts(out, words[wait->kind].brief);
    if (shows_object)
        buffer_printf(out, "%s%s", words[wait->kind].before_object,
                      words[wait->kind].has_path ? text_base_name(wait->on) : wait->on);
    if (has_party)
        buffer_puts(out, shows_object ? " (" : words[wait->kind].before_party);
    if (other)
        buffer_printf(out, "%s %" PRId64, other->name, known_or(other->pid, 0));
    else if (has_party)
        buffer_printf(out, "pid %d", wait->outsider_pid);
    if (has_party && shows_object)
        buffer_putc(out, ')');
    if (wait->kind == WAIT_TIMER && known(wait->timeout_ns))
        buffer_printf(out, " of %s", units_duration(wait->timeout_ns).text);
    if (wait->flags & WAIT_GUESSED)
        buffer_putc(out, '?');
}

/* NULL if it is not known. */
static const char *state_of(const struct row *row)
{
    if (row->own.cores >= RUNNING_CORES || row->state == 'R' || row->task->kind != TASK_PROCESS)
        return "running";
    switch (row->state) {
    case 'D':
        return "in uninterruptible sleep";
    case 'T':
    case 't':
        return "stopped";
    case 'Z':
        return "a zombie";
    case 'S':
    case 'I':
        return "waiting";
    default:
        return NULL;
    }
}

/* More than it runs. Brief waits for a core are part of any busy machine. */
static bool awaits_core(const struct row *row)
{
    return !row->wait && row->core_wait >= RUNNING_CORES && row->core_wait > row->own.cores;
}

static bool awaits_several_children(const struct moment *moment, const struct row *row)
{
    return row->wait->kind == WAIT_CHILD && !other_task(moment, row);
}

void say_row_briefly(struct buffer *out, const struct moment *moment, const struct row *row)
{
    if (awaits_core(row))
        buffer_puts(out, "a core");
    else if (!row->wait)
        buffer_puts(out, state_of(row) ? state_of(row) : "");
    else if (awaits_several_children(moment, row))
        buffer_puts(out, "children");
    else
        say_wait_briefly(out, row->wait, other_task(moment, row));
}

void say_process(struct buffer *out, const struct task *task)
{
    buffer_putc(out, '`');
    task_label(out, task);
    buffer_putc(out, '`');
    if (known(task->pid))
        buffer_printf(out, " (%" PRId64 ")", task->pid);
}

static void append_outsider(struct buffer *out, const struct thread_wait *wait)
{
    buffer_putc(out, '`');
    text_append_fitted(out, wait->outsider, OUTSIDER_WIDTH);
    buffer_printf(out, "` (%d, outside the run)", wait->outsider_pid);
}

static void append_party(struct buffer *out, const struct thread_wait *wait,
                         const struct task *other)
{
    if (!other && wait->outsider_pid == 0)
        return;
    buffer_puts(out, words[wait->kind].before_party);
    if (other)
        say_process(out, other);
    else if (wait->outsider)
        append_outsider(out, wait);
    else
        buffer_printf(out, "pid %d, outside the run", wait->outsider_pid);
}

void say_row_waits(struct buffer *out, const struct moment *moment, const struct row *row,
                   bool with_time)
{
    const struct thread_wait *wait = row->wait;
    int64_t waited_ns = moment_waited_ns(moment, row);

    if (awaits_core(row)) {
        buffer_puts(out, "waits for a core");
        return;
    }
    if (!wait) {
        buffer_printf(out, "is %s", state_of(row) ? state_of(row) : "in a state that is not known");
        return;
    }
    const char *doubt = wait->flags & WAIT_GUESSED ? "probably " : "";
    /* It may have waited before the recording began. */
    bool predates = wait->start_ns <= moment->history->run->outcome.start_ns &&
                    row->task->start_ns < wait->start_ns;

    if (with_time && known(waited_ns))
        buffer_printf(out, "has %swaited %s%s for ", doubt, predates ? "at least " : "",
                      units_duration(waited_ns).text);
    else
        buffer_printf(out, "%swaits for ", doubt);
    buffer_puts(out,
                awaits_several_children(moment, row) ? "its children" : words[wait->kind].head);
    if (wait->on)
        buffer_printf(out, "%s%s", words[wait->kind].before_object, wait->on);
    if (wait->kind == WAIT_TIMER && known(wait->timeout_ns))
        buffer_printf(out, " of %s", units_duration(wait->timeout_ns).text);
    append_party(out, wait, other_task(moment, row));
}

void say_python_line(struct buffer *out, const struct python_line *line)
{
    buffer_printf(out, "%s:%d", text_base_name(line->file), (int)line->number);
    if (*line->function != '<')
        buffer_printf(out, " in %s", line->function);
    if (line->source)
        buffer_printf(out, ": %s", line->source);
}
