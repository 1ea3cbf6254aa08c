/* What a thread's state and wait channel say, which need fewer rights than its call. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "record/os/procfs.h"
#include "record/waits/reader.h"

/* Only functions with one meaning. The compiler may add a suffix, and the first match counts. */
static const struct {
    const char *prefix;
    enum wait_kind kind;
} channels[] = {
    {"do_wait_intr", WAIT_UNKNOWN},
    {"do_wait_for_common", WAIT_UNKNOWN},
    {"do_wait", WAIT_CHILD},
    {"kernel_clone", WAIT_CHILD},
    {"_do_fork", WAIT_CHILD},
    {"wait_for_vfork_done", WAIT_CHILD},
    {"hrtimer_nanosleep", WAIT_TIMER},
    {"do_nanosleep", WAIT_TIMER},
    {"futex_", WAIT_THREAD},
    {"__futex_wait", WAIT_THREAD},
    {"pipe_read", WAIT_PIPE_READ},
    {"anon_pipe_read", WAIT_PIPE_READ},
    {"fifo_pipe_read", WAIT_PIPE_READ},
    {"pipe_wait_readable", WAIT_PIPE_READ},
    {"wait_for_partner", WAIT_PIPE_READ},
    {"fifo_open", WAIT_PIPE_READ},
    {"pipe_write", WAIT_PIPE_WRITE},
    {"anon_pipe_write", WAIT_PIPE_WRITE},
    {"fifo_pipe_write", WAIT_PIPE_WRITE},
    {"pipe_wait_writable", WAIT_PIPE_WRITE},
    {"inet_csk_accept", WAIT_ACCEPT},
    {"inet_wait_for_connect", WAIT_CONNECT},
    {"sk_wait_data", WAIT_RECEIVE},
    {"sk_stream_wait_memory", WAIT_SEND},
    {"locks_lock_inode_wait", WAIT_FILE_LOCK},
    {"flock_lock_inode_wait", WAIT_FILE_LOCK},
    {"fcntl_setlk", WAIT_FILE_LOCK},
    {"do_lock_file_wait", WAIT_FILE_LOCK},
    {"n_tty_read", WAIT_TERMINAL},
    {"jbd2_log_wait_commit", WAIT_FILE_SYNC},
    {"request_wait_answer", WAIT_FILE_IO},
};

char kernel_state_letter(int proc, pid_t pid, pid_t tid)
{
    char file[40], text[1280];
    struct proc_stat stat;

    snprintf(file, sizeof(file), "task/%d/stat", tid);
    if (procfs_read(proc, pid, file, text, sizeof(text)) <= 0 || !procfs_parse_stat(text, &stat))
        return 0;
    return stat.state;
}

static enum wait_kind channel_kind(const char *channel)
{
    for (size_t i = 0; i < COUNT_OF(channels); i++)
        if (text_starts_with(channel, channels[i].prefix))
            return channels[i].kind;
    return WAIT_UNKNOWN;
}

/* An uninterruptible wait is for storage, unless the call says otherwise. */
static enum wait_kind uninterruptible_kind(const struct question *question)
{
    const struct call_layout *layout = question->call.layout;

    if (!layout || layout->type == CALL_UNLISTED)
        return question->process->first_child ? WAIT_UNKNOWN : WAIT_FILE_IO;
    if (layout->type == CALL_NONE)
        return WAIT_PAGE_IN;
    if (layout->type == CALL_FORK)
        return WAIT_CHILD;
    return layout->type == CALL_OTHER ? WAIT_UNKNOWN : WAIT_FILE_IO;
}

void kernel_state_explain(const struct question *question, struct blocked *out)
{
    const struct call *call = &question->call;
    int proc = question->reader->proc;
    char state = kernel_state_letter(proc, call->pid, call->tid), file[40], channel[64] = "";

    /* A tracer's stop is brief, and the sampler says when the process is stopped for longer. */
    if (state != 'S' && state != 'D' && state != 'I' && state != 'T') {
        out->state = state == 'R' || state == 't' ? THREAD_RUNNING : THREAD_GONE;
        return;
    }
    snprintf(file, sizeof(file), "task/%d/wchan", call->tid);
    if (procfs_read(proc, call->pid, file, channel, sizeof(channel)) <= 0)
        channel[0] = '\0';
    /* Since Linux 6.12 a thread may stay queued after it has gone to sleep, without a channel. */
    out->ask_again |= strcmp(channel, "0") == 0;
    out->kind = state == 'T' ? WAIT_STOPPED : channel_kind(channel);
    if (out->kind == WAIT_UNKNOWN && state == 'D')
        out->kind = uninterruptible_kind(question);
    if (out->kind != WAIT_UNKNOWN)
        return;
    if (strstr(channel, "sigsuspend") || strstr(channel, "sigtimedwait")) {
        blocked_set(question, out, WAIT_OTHER, "signal");
        out->child_may_wake = true;
    } else if (call->layout && call->layout->type == CALL_NONE) {
        out->state = THREAD_RUNNING; /* it has moved on since its call was read */
    } else if (call->layout && call->layout->name && call->layout->type != CALL_RESTART) {
        blocked_set(question, out, WAIT_OTHER, call->layout->name);
    } else if (call->layout && call->layout->type == CALL_UNLISTED && call->number >= 0) {
        snprintf(channel, sizeof(channel), "system call %ld", call->number);
        blocked_set(question, out, WAIT_OTHER, channel);
    }
}
