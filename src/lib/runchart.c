#include <runchart.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "lib/recorder.h"

#define FLUSH_NS (2 * NS_PER_S)

enum state {
    IDLE,
    CHANGING, /* a thread is starting or stopping the recorder */
    RECORDING,
};

/* To the recorder that the program runs under, and to the one that it started. */
static struct channel outer = {.lock = PTHREAD_MUTEX_INITIALIZER};
static struct channel own = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct recorder recorder;
static _Atomic enum state state;
static _Thread_local struct error last_error;

/* Each thread's phases are a sequence of their own. The main thread's is 0. */
static pthread_t main_thread;
static pid_t first_pid;          /* a forked child has no main thread in this sense */
static pthread_key_t open_phase; /* set while the thread has one under way, which ends with it */
static _Atomic int64_t sequence_count;
static _Thread_local int64_t thread_sequence;

static void before_fork(void)
{
    pthread_mutex_lock(&outer.lock);
    pthread_mutex_lock(&own.lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&own.lock);
    pthread_mutex_unlock(&outer.lock);
}

/* The child is part of the recorded tree, and goes on sending. The recorder is the parent's. */
static void after_fork_in_child(void)
{
    channel_forget_backlog(&outer);
    channel_forget_backlog(&own);
    if (state == RECORDING)
        close(recorder.messages);
    state = IDLE;
    after_fork();
}

static void end_with_thread(void *value UNUSED)
{
    runchart_phase_end();
}

/* At load, and not on first use, so that a call costs two loads when nothing records. */
__attribute__((constructor)) static void initialize(void)
{
    const char *path = getenv(MESSAGE_SOCKET_VARIABLE);

    main_thread = pthread_self();
    first_pid = getpid();
    pthread_key_create(&open_phase, end_with_thread);
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
    if (path && *path)
        channel_open(&outer, path);
}

__attribute__((destructor)) static void finish(void)
{
    channel_flush(&outer, FLUSH_NS);
    channel_flush(&own, FLUSH_NS);
}

static bool anyone_listens(void)
{
    return outer.open || own.open;
}

static void place_phase(struct message *message)
{
    message->pid = getpid();
    bool is_main = message->pid == first_pid && pthread_equal(pthread_self(), main_thread);

    if (thread_sequence == 0)
        thread_sequence = ++sequence_count;
    message->sequence = is_main ? 0 : thread_sequence;
    message->outer_sequence = -1;
    if (pthread_getname_np(pthread_self(), message->thread, sizeof(message->thread)) != 0 ||
        !*message->thread)
        strcpy(message->thread, "?");
    pthread_setspecific(open_phase, message->kind == MESSAGE_OPEN && !is_main ? &open_phase : NULL);
}

static void send_now(enum message_kind kind, const char *name, double value)
{
    struct message message = {kind, clock_now_ns(), value, name};
    int saved_errno = errno, saved_cancel;

    /* A thread that was cancelled in a send would keep the lock. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_cancel);
    if (kind >= MESSAGE_OPEN)
        place_phase(&message);
    if (outer.open)
        channel_send(&outer, &message);
    if (own.open)
        channel_send(&own, &message);
    pthread_setcancelstate(saved_cancel, NULL);
    errno = saved_errno;
}

static inline void emit(enum message_kind kind, const char *name, double value)
{
    if (anyone_listens())
        send_now(kind, name, value);
}

void runchart_mark(const char *name)
{
    emit(MESSAGE_MARK, name, 0);
}

void runchart_phase(const char *name)
{
    emit(MESSAGE_OPEN, name, 0);
}

void runchart_phase_end(void)
{
    emit(MESSAGE_CLOSE, NULL, 0);
}

void runchart_counter(const char *name, double value)
{
    emit(MESSAGE_COUNTER, name, value);
}

int runchart_is_recording(void)
{
    return anyone_listens();
}

static bool claim(enum state expected)
{
    return atomic_compare_exchange_strong(&state, &expected, CHANGING);
}

/* A caller's struct may be older or newer than this one; what is not known here must be unset. */
static int copy_options(const struct runchart_options *given, struct runchart_options *options)
{
    *options = (struct runchart_options){0};
    if (!given)
        return 0;
    if (given->size < sizeof(given->size))
        return error_set(&last_error, -EINVAL, "the size of the options is not set");
    for (size_t i = sizeof(*options); i < given->size; i++)
        if (((const char *)given)[i])
            return error_set(&last_error, -ENOTSUP, "an option needs a newer librunchart");
    memcpy(options, given, MIN(given->size, sizeof(*options)));
    return options->interval_ns < 0 ? error_set(&last_error, -EINVAL, "the interval is negative")
                                    : 0;
}

int runchart_start(const struct runchart_options *given)
{
    struct runchart_options options;
    int saved_errno = errno, rc = copy_options(given, &options);

    if (rc < 0)
        return rc;
    if (!claim(IDLE))
        return error_set(&last_error, -EALREADY, "this process is being recorded already");
    rc = recorder_start(&recorder, &options, &last_error);
    if (rc == 0)
        channel_open(&own, recorder.socket_path);
    state = rc == 0 ? RECORDING : IDLE;
    errno = saved_errno;
    return rc;
}

int runchart_stop(void)
{
    int saved_errno = errno;

    if (!claim(RECORDING))
        return error_set(&last_error, -ESRCH, "this process has started no recording");
    channel_flush(&own, FLUSH_NS);
    channel_close(&own);
    int rc = recorder_stop(&recorder, &last_error);
    state = IDLE;
    errno = saved_errno;
    return rc;
}

const char *runchart_error(void)
{
    return last_error.message;
}

const char *runchart_version(void)
{
    return RUNCHART_VERSION;
}
