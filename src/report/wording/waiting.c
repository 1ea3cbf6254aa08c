/* The sentences of the findings whose kind is `idle`. */
#include "base/text.h"
#include "report/wording/sentences.h"

enum {
    MANY_WAKEUPS = 8,
    SEVERAL_STEPS = 3,
    SMALL_CALL_BYTES = 64 * 1024,
};

/* "`curl` waited 3.00 s (30% of the run)" */
static void say_waited(struct buffer *text, const struct summary *summary,
                       const struct finding *finding, const char *verb)
{
    if (finding->waiting.has_others) {
        say_task(text, summary, finding_task(finding));
        buffer_printf(text, " and %s other step%s", units_count(finding->step_count - 1).text,
                      finding->step_count == 2 ? "" : "s");
    } else {
        say_subject(text, summary, finding);
    }
    buffer_printf(text, " %s ", verb);
    say_length(text, summary, finding->cost_ns - finding->waiting.queued_ns);
}

static void end_with_queueing(struct buffer *text, const struct finding *finding)
{
    if (finding->waiting.queued_ns > 0)
        buffer_printf(text, "; waking so often cost %s more in waiting for a core",
                      units_duration(finding->waiting.queued_ns).text);
    buffer_putc(text, '.');
}

/* " for `db.sqlite` and 2 other files" */
static void say_objects(struct buffer *text, const struct wait_evidence *waiting,
                        const char *prefix, const char *plural, const char *unnamed)
{
    if (!waiting->wait || !waiting->wait->on) {
        buffer_printf(text, "%s%s", prefix, unnamed);
        return;
    }
    buffer_printf(text, "%s`%s`", prefix, waiting->wait->on);
    if (waiting->object_count > 2)
        buffer_printf(text, " and %s other %s", units_count(waiting->object_count - 1).text,
                      plural);
    else if (waiting->object_count == 2)
        buffer_puts(text, " and another");
}

/* Says how the time was split, and returns whether into many waits. */
static bool say_turns(struct buffer *text, const struct finding *finding)
{
    const struct thread_wait *wait = finding->waiting.wait;

    /* An event loop that watches several connections has its requests under way at once. */
    if (finding->step_count < SEVERAL_STEPS && wait && (wait->flags & WAIT_GUESSED))
        return false;
    if (finding->step_count >= SEVERAL_STEPS)
        buffer_puts(text, ", one after another");
    else if (finding->waiting.wakeups >= MANY_WAKEUPS)
        buffer_printf(text, ", in about %s waits one after another",
                      units_count(finding->waiting.wakeups).text);
    return finding->step_count >= SEVERAL_STEPS || finding->waiting.wakeups >= MANY_WAKEUPS;
}

void word_network(struct buffer *text, struct buffer *advice, const struct summary *summary,
                  const struct finding *finding)
{
    const struct thread_wait *wait = finding->waiting.wait;
    enum wait_kind kind = wait ? wait->kind : WAIT_RECEIVE;
    const struct program *program = steps_program(&summary->steps, finding_task(finding));

    say_waited(text, summary, finding, "waited");
    say_objects(text, &finding->waiting,
                kind == WAIT_CONNECT  ? " to connect to the server at "
                : kind == WAIT_SEND   ? " to send to the server at "
                : kind == WAIT_ACCEPT ? " for a client to connect to "
                                      : " for the server at ",
                "addresses", "an address that was not recorded");
    say_other_party(text, summary, wait, ", which is ");
    bool is_many = say_turns(text, finding);
    end_with_queueing(text, finding);
    if (kind == WAIT_ACCEPT)
        buffer_puts(advice, "Look at the client: this server had nothing to do.");
    else if (wait && wait->on && text_ends_with(wait->on, ":53"))
        buffer_puts(advice,
                    "That is a name server: check the resolver's settings, or cache its answers.");
    else if (kind == WAIT_CONNECT)
        buffer_puts(
            advice,
            "Check that the address can be reached, and reuse connections or give up sooner.");
    else if (program->role == ROLE_INSTALLER)
        buffer_printf(advice, "Cache the downloads between runs: keep %s; or use a nearer mirror.",
                      program->remedy);
    else if (finding->step_count >= SEVERAL_STEPS)
        buffer_puts(advice, "If the requests are independent, make them in parallel or in one "
                            "batch, or cache the answers.");
    else if (is_many)
        buffer_puts(advice, "If these are separate requests, make them in parallel or in batches; "
                            "if one slow transfer, cache it or use a nearer server.");
    else
        buffer_puts(
            advice,
            "Look at why that server is slow, cache its answer, or do other work meanwhile.");
}

void word_service(struct buffer *text, struct buffer *advice, const struct summary *summary,
                  const struct finding *finding)
{
    say_waited(text, summary, finding, "waited");
    if (say_other_party(text, summary, finding->waiting.wait, " for the local service "))
        say_objects(text, &finding->waiting, " at ", "sockets", "a Unix socket");
    else
        say_objects(text, &finding->waiting, " for the local service at ", "sockets",
                    "a Unix socket");
    bool is_many = say_turns(text, finding);
    end_with_queueing(text, finding);
    buffer_puts(
        advice,
        is_many
            ? "Ask the service less often, in batches or in parallel, or record it with `--pid` to "
              "see why it is slow."
            : "The time is spent in that service: record it with `--pid` to see why it is slow.");
}

void word_lock(struct buffer *text, struct buffer *advice, const struct summary *summary,
               const struct finding *finding)
{
    const struct thread_wait *wait = finding->waiting.wait;
    bool is_mutex = wait && wait->kind == WAIT_THREAD_LOCK;

    say_waited(text, summary, finding,
               wait && (wait->flags & WAIT_GUESSED) ? "seems to have polled" : "waited");
    say_objects(text, &finding->waiting, is_mutex ? " for the mutex at " : " for the lock on ",
                "locks", "something unnamed");
    say_other_party(text, summary, wait, ", held by ");
    buffer_putc(text, '.');
    buffer_puts(
        advice,
        wait && (wait->other_task != NO_ID || is_mutex)
            ? "Hold the lock for less time, or give each job its own."
            : "Do not run the two at the same time, or have the holder release the lock sooner.");
}

void word_sync(struct buffer *text, struct buffer *advice, const struct summary *summary,
               const struct finding *finding)
{
    const struct wait_evidence *waiting = &finding->waiting;
    bool is_many =
        waiting->wakeups >= 4 * (int64_t)MANY_WAKEUPS || finding->step_count >= MANY_WAKEUPS;

    say_waited(text, summary, finding, "waited");
    say_objects(text, waiting, " for the disk to sync ", "files", "its files");
    if (is_many && waiting->call_bytes < SMALL_CALL_BYTES)
        buffer_printf(text, ", again and again, between writes of about %s",
                      units_bytes(waiting->call_bytes).text);
    else if (is_many)
        buffer_puts(text, ", again and again");
    end_with_queueing(text, finding);
    buffer_puts(advice, is_many
                            ? "Sync less often: batch the writes into one transaction or one fsync "
                              "at the end, or use a tmpfs for data that need not survive a crash."
                            : "Write less, use a faster disk, or skip the sync for data that need "
                              "not survive a crash.");
}

void word_disk(struct buffer *text, struct buffer *advice, const struct summary *summary,
               const struct finding *finding)
{
    const struct wait_evidence *waiting = &finding->waiting;
    bool is_paging = waiting->wait && waiting->wait->kind == WAIT_PAGE_IN;

    say_waited(text, summary, finding, "waited");
    buffer_puts(text, is_paging ? " on a disk to page memory in" : " on a disk");
    if (waiting->wait && waiting->wait->on)
        say_objects(text, waiting, ", for ", "files", "");
    if (waiting->bytes >= MIB)
        buffer_printf(text, ", moving %s", units_bytes((double)waiting->bytes).text);
    if (waiting->call_bytes < SMALL_CALL_BYTES && !is_paging)
        buffer_printf(text, " in calls of about %s", units_bytes(waiting->call_bytes).text);
    end_with_queueing(text, finding);
    if (is_paging)
        buffer_puts(advice,
                    "Read the data in order beforehand, or give the run more memory if it swaps.");
    else if (waiting->call_bytes < SMALL_CALL_BYTES)
        buffer_puts(advice, "Read and write in larger blocks, without O_SYNC or O_DIRECT, or move "
                            "the files to a faster disk or a tmpfs.");
    else
        buffer_puts(advice, "Move the files to a faster disk or a tmpfs, or read and write less.");
}

void word_sleep(struct buffer *text, struct buffer *advice, const struct summary *summary,
                const struct finding *finding)
{
    const struct wait_evidence *waiting = &finding->waiting;
    uint32_t id = finding_task(finding), script = summary->run->tasks.items[id].parent;
    bool is_command = steps_program(&summary->steps, id)->role == ROLE_SLEEP;
    int64_t each_ns = waiting->wait && !is_command ? waiting->wait->timeout_ns : UNKNOWN;
    bool is_many = finding->step_count >= SEVERAL_STEPS ||
                   (each_ns > 0 && finding->cost_ns / each_ns >= SEVERAL_STEPS) ||
                   waiting->wakeups >= MANY_WAKEUPS;

    say_waited(text, summary, finding, "slept");
    if (is_many && each_ns > 0)
        buffer_printf(text, ", %s at a time", units_duration(each_ns).text);
    if (is_command && script != NO_ID) {
        buffer_puts(text, ", in ");
        say_task(text, summary, script);
    }
    if (waiting->probe != NO_ID) {
        buffer_puts(text, ", polling with ");
        say_task(text, summary, waiting->probe);
    }
    say_waiting_stage(text, summary, waiting->stage);
    buffer_putc(text, '.');
    buffer_puts(
        advice,
        is_many
            ? "If it polls or retries, look at what it waits for and block on that instead; "
              "otherwise shorten or drop the sleeps."
            : "Drop or shorten the sleep, or wait for the event itself instead of a fixed time.");
}

void word_pipe(struct buffer *text, struct buffer *advice, const struct summary *summary,
               const struct finding *finding)
{
    const struct thread_wait *wait = finding->waiting.wait;
    bool is_full = wait && wait->kind == WAIT_PIPE_WRITE;

    say_waited(text, summary, finding, "waited");
    buffer_puts(text, is_full ? " to write to a full pipe" : " for input from a pipe");
    if (wait && wait->on)
        buffer_printf(text, ", `%s`", wait->on);
    say_other_party(text, summary, wait, is_full ? ", read by " : ", written by ");
    buffer_putc(text, '.');
    buffer_puts(advice, is_full
                            ? "Speed up the pipe's reader, write less, or write to a file instead."
                            : "Speed up the pipe's writer, or prepare the input beforehand.");
}

void word_terminal(struct buffer *text, struct buffer *advice, const struct summary *summary,
                   const struct finding *finding)
{
    const struct thread_wait *wait = finding->waiting.wait;

    say_waited(text, summary, finding, "waited");
    buffer_puts(text, " for the terminal");
    if (wait && wait->on)
        buffer_printf(text, " `%s`", wait->on);
    buffer_putc(text, '.');
    buffer_puts(advice, "If it prompts for input, give the answer by a flag or a file; if it "
                        "prints much, send the output to a file.");
}

void word_stopped(struct buffer *text, struct buffer *advice, const struct summary *summary,
                  const struct finding *finding)
{
    say_waited(text, summary, finding, "was stopped for");
    buffer_puts(text, ", by a signal or a debugger.");
    buffer_puts(advice, "Look for what stopped it: Ctrl-Z, a scheduler, or a background job's use "
                        "of the terminal.");
}

void word_timeout(struct buffer *text, struct buffer *advice, const struct summary *summary,
                  const struct finding *finding)
{
    const struct timeout_evidence *timeout = &finding->timeout;

    say_subject(text, summary, finding);
    buffer_printf(text, " ran into a timeout of %s", units_duration(timeout->limit_ns).text);
    if (timeout->enforcer != NO_ID) {
        buffer_puts(text, ", set by ");
        say_task(text, summary, timeout->enforcer);
    }
    buffer_puts(text, ", which took ");
    say_length(text, summary, finding->cost_ns);
    if (timeout->cause != CAUSE_UNKNOWN)
        buffer_printf(text, "; it was %s", cause_activity(timeout->cause));
    if (timeout->wait && timeout->wait->on)
        buffer_printf(text, ", on `%s`", timeout->wait->on);
    buffer_putc(text, '.');
    buffer_puts(advice, "Find out why the step does not finish; if that is expected, skip it or "
                        "shorten the timeout.");
}

void word_idle(struct buffer *text, struct buffer *advice, const struct summary *summary,
               const struct finding *finding)
{
    bool has_waiter = finding->tasks.count > 0;

    say_length(text, summary, finding->cost_ns);
    buffer_printf(text, " with %s%s", finding->idle.cores >= 0.02 ? "almost " : "",
                  summary->timeline.cores_source != TIMELINE_TASKS ? "nothing running"
                  : summary->totals.main_kind == TASK_SPAN         ? "no traced work"
                                                                   : "no task running");
    if (has_waiter) {
        buffer_puts(text, ", while ");
        say_task(text, summary, finding_task(finding));
        buffer_puts(text, " waited");
    }
    if (finding->idle.disk == DISK_WAITED_FOR)
        buffer_puts(text, has_waiter ? " on a disk" : ", waiting on a disk");
    else if (finding->idle.disk == DISK_NOT_WAITED_FOR)
        buffer_puts(text,
                    has_waiter ? ", though not for a disk" : ", and nothing waited for a disk");
    buffer_putc(text, '.');
    if (finding->idle.disk == DISK_WAITED_FOR)
        buffer_puts(advice, "Move the files to a faster disk or a tmpfs, or read and write less.");
    else if (has_waiter)
        buffer_puts(advice, "Look for a sleep, a lock or a slow server in that step; what it "
                            "waited for was not recorded.");
    else
        buffer_puts(advice, "Look at what ended just before the pause and what began after it.");
}
