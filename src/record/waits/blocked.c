/* Explains a system call by its type. */
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "record/os/procfs.h"
#include "record/secrets/secrets.h"
#include "record/waits/reader.h"

enum {
    OUTSIDER_BYTES = 120,
    WAIT_FOR_PIDFD = 3,
};

static int64_t yama_scope(void)
{
    int64_t scope = 0;

    file_read_int(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", &scope);
    return scope;
}

const char *blocked_why_hidden(void)
{
    int64_t scope = yama_scope();

    if (!procfs_shows_own_namespace())
        return "/proc does not show this namespace's processes";
    if (access("/proc/self/syscall", F_OK) < 0)
        return "this kernel or sandbox has no /proc/PID/syscall";
    if (scope >= 3)
        return "kernel.yama.ptrace_scope is 3";
    return scope == 2 && geteuid() != 0 ? "kernel.yama.ptrace_scope is 2" : NULL;
}

const char *blocked_why_limited(void)
{
    struct call own = {.tid = getpid()};
    char byte = 0, copy;

    if (!call_copy(&own, (uintptr_t)&byte, &copy, sizeof(copy)))
        return "process_vm_readv is refused, which hides what poll and select wait for";
    if (!sockets_can_ask_kernel())
        return "the kernel does not answer sock_diag, which hides the other end of a socket";
    if (access("/proc/self/schedstat", F_OK) < 0)
        return "this kernel has no /proc/PID/schedstat, which hides the wait for a core";
    if (yama_scope() == 1 && geteuid() != 0)
        return "kernel.yama.ptrace_scope is 1, which hides the calls under --pid and --system";
    return NULL;
}

struct blocked_reader *blocked_reader_new(struct tree *tree)
{
    struct blocked_reader *reader = calloc(1, sizeof(*reader));

    if (!reader)
        return NULL;
    reader->tree = tree;
    reader->proc = tree_proc(tree);
    /* Yama logs each refusal, so it is not even asked. */
    reader->calls_hidden = blocked_why_hidden() != NULL;
    holders_init(&reader->holders, tree);
    sockets_init(&reader->sockets, reader->proc);
    return reader;
}

void blocked_reader_free(struct blocked_reader *reader)
{
    if (!reader)
        return;
    holders_free(&reader->holders);
    sockets_free(&reader->sockets);
    buffer_free(&reader->text);
    free(reader);
}

void blocked_clear(struct blocked *blocked)
{
    free(blocked->on);
    free(blocked->outsider);
    *blocked = BLOCKED_NOTHING;
}

void blocked_set(const struct question *question, struct blocked *out, enum wait_kind kind,
                 const char *on)
{
    struct blocked_reader *reader = question->reader;

    out->kind = kind;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it overlooks the reset in blocked_clear */
    free(out->on);
    out->on =
        on && *on ? strdup(session_mask(tree_session(reader->tree), on, &reader->text)) : NULL;
}

/* Cut only after it was masked, since half of a secret may not look like one. */
static char *outsider_command(const struct question *question, pid_t pid)
{
    struct blocked_reader *reader = question->reader;
    struct buffer masked = {0}, line = {0};
    char name[PROC_NAME_BYTES];

    if (!procfs_arguments(reader->proc, pid, 4096, &reader->text))
        return procfs_name(reader->proc, pid, name) ? strdup(name) : NULL;
    if (tree_session(reader->tree)->options->keep_secrets)
        buffer_append(&masked, reader->text.data, reader->text.size);
    else
        secrets_mask(&masked, reader->text.data, reader->text.size);
    const char *program = text_base_name(buffer_text(&masked));
    text_append_command(&line, program, masked.size - (size_t)(program - buffer_text(&masked)));
    if (line.size > OUTSIDER_BYTES) {
        for (line.size = OUTSIDER_BYTES; (line.data[line.size] & 0xc0) == 0x80;)
            line.size--;
        buffer_puts(&line, "...");
    }
    buffer_free(&masked);
    return buffer_take(&line);
}

void blocked_set_party(const struct question *question, struct blocked *out, pid_t pid)
{
    struct process *other = pid > 0 ? tree_find(question->reader->tree, pid) : NULL;

    if (other) {
        out->other_pid = pid;
        out->other_task = tree_task(question->reader->tree, other);
    } else if (pid > 0) {
        out->outsider_pid = pid;
        out->outsider = outsider_command(question, pid);
    }
}

static void set_deadline(const struct call *call, clockid_t clock, struct blocked *out)
{
    bool shared_clock = clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME ||
                        clock == CLOCK_BOOTTIME || clock == CLOCK_TAI;
    int64_t time_ns = shared_clock ? call_time_ns(call) : UNKNOWN;

    if (known(time_ns))
        out->deadline_ns = time_ns - clock_read_ns(clock) + clock_now_ns();
}

static void explain_futex(const struct question *question, struct blocked *out)
{
    enum {
        CONTENDED = 2, /* the value of a lock of glibc's that has waiters */
        OWNER = 2      /* the word of its mutex that holds the owner */
    };
    const struct call *call = &question->call;
    int operation = (int)call->arguments[1], command = operation & FUTEX_CMD_MASK;
    int32_t expected = (int32_t)call->arguments[2], words[OWNER + 1];
    bool private = operation & FUTEX_PRIVATE_FLAG;
    char address[24];

    out->kind = WAIT_THREAD;
    if (command == FUTEX_WAIT)
        out->timeout_ns = call_time_ns(call);
    else if (command == FUTEX_WAIT_BITSET)
        set_deadline(call, operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                     out);
    if (command == FUTEX_LOCK_PI || (command == FUTEX_WAIT && expected == CONTENDED)) {
        snprintf(address, sizeof(address), "0x%llx", (unsigned long long)call->arguments[0]);
        out->kind = WAIT_THREAD_LOCK;
        out->on = strdup(address);
        if (call_copy(call, call->arguments[0], words, sizeof(words)))
            out->awaited_tid = words[OWNER];
    } else if (!private) {
        /* A join expects the thread's id. A semaphore among processes expects 0. */
        out->awaited_tid = expected;
        out->child_may_wake = expected == 0;
    }
}

static void explain_child(const struct question *question, pid_t pid, struct blocked *out)
{
    out->kind = WAIT_CHILD;
    if (pid > 0 && tree_find(question->reader->tree, pid))
        blocked_set_party(question, out, pid);
    else
        out->ask_again = pid > 0;
}

/* Relative to the caller's folder, or to the one in the argument before it. */
static bool read_path(const struct question *question, char path[LINK_BYTES])
{
    const struct call *call = &question->call;
    int object = call->layout->object, folder = object ? (int)call->arguments[0] : AT_FDCWD;
    char name[LINK_BYTES], base[LINK_BYTES];

    if (!call_copy_text(call, call->arguments[object], name, sizeof(name)))
        return false;
    if (name[0] != '/' && open_file_link(question->reader->proc, call->pid, folder, base))
        snprintf(path, LINK_BYTES, "%s%s%s", base, name[0] && base[1] ? "/" : "", name);
    else
        memcpy(path, name, sizeof(name));
    return true;
}

static void explain_path(const struct question *question, struct blocked *out)
{
    const struct call *call = &question->call;
    char path[LINK_BYTES];

    kernel_state_explain(question, out);
    /* The open of a FIFO waits for its other end. */
    if (out->kind == WAIT_PIPE_READ && call->layout->type == CALL_OPEN &&
        (call->arguments[call->layout->detail] & O_ACCMODE) == O_WRONLY)
        out->kind = WAIT_PIPE_WRITE;
    if (out->state == THREAD_BLOCKED && out->kind != WAIT_STOPPED && read_path(question, path))
        blocked_set(question, out, out->kind == WAIT_OTHER ? WAIT_FILE_IO : out->kind, path);
}

static void explain_connect(const struct question *question, struct blocked *out)
{
    const struct call *call = &question->call;
    struct sockaddr_storage address = {0};
    size_t size = MIN((socklen_t)call->arguments[2], sizeof(address));
    char text[SOCKET_NAME_BYTES] = "";

    if (call_copy(call, call->arguments[1], &address, size))
        socket_address_text(&address, size, text);
    blocked_set(question, out, address.ss_family == AF_UNIX ? WAIT_SERVICE : WAIT_CONNECT, text);
}

/* Either end may hold it up. A file rarely does, so a pipe or socket is preferred. */
static void explain_copy(const struct question *question, const struct descriptor *from,
                         struct blocked *out)
{
    const struct call *call = &question->call;
    struct descriptor to;

    kernel_state_explain(question, out);
    if (out->state != THREAD_BLOCKED ||
        !descriptor_read(question, (int)call->arguments[call->layout->detail], &to))
        return;
    bool on_disk = out->kind == WAIT_FILE_IO;
    bool writing = on_disk ? from->type != DESCRIPTOR_FILE
                           : from->type == DESCRIPTOR_FILE || out->kind == WAIT_PIPE_WRITE ||
                                 out->kind == WAIT_SEND;
    out->guessed = from->type == to.type && out->kind != WAIT_PIPE_WRITE;
    descriptor_explain(question, writing ? &to : from, writing, out);
}

static void explain_descriptor_call(const struct question *question, struct blocked *out)
{
    const struct call *call = &question->call;
    enum call_type type = call->layout->type;
    int command = (int)call->arguments[1];
    struct descriptor descriptor;

    if (!descriptor_read(question, call_descriptor(call), &descriptor))
        kernel_state_explain(question, out);
    else if (type == CALL_READ || type == CALL_WRITE)
        descriptor_explain(question, &descriptor, type == CALL_WRITE, out);
    else if (type == CALL_COPY)
        explain_copy(question, &descriptor, out);
    else if (type == CALL_SYNC)
        blocked_set(question, out, WAIT_FILE_SYNC, descriptor.link);
    else if (type == CALL_FLOCK ||
             (type == CALL_FCNTL && (command == F_SETLKW || command == F_OFD_SETLKW)))
        descriptor_explain_lock(question, &descriptor, out);
    else if (descriptor.type == DESCRIPTOR_OTHER || descriptor.type == DESCRIPTOR_GPU ||
             descriptor.type == DESCRIPTOR_TERMINAL || descriptor.type == DESCRIPTOR_FILE)
        descriptor_explain(question, &descriptor, false, out);
    else
        blocked_set(question, out, WAIT_OTHER, call->layout->name);
}

static void explain_wait_id(const struct question *question, struct blocked *out)
{
    const struct call *call = &question->call;
    int type = (int)call->arguments[0], id = (int)call->arguments[1];

    if (type == WAIT_FOR_PIDFD)
        id = (int)open_file_number(question->reader->proc, call->pid, id, "Pid:");
    explain_child(question, type == P_PID || type == WAIT_FOR_PIDFD ? id : 0, out);
}

static void explain(const struct question *question, struct blocked *out)
{
    const struct call *call = &question->call;
    enum call_type type = call->layout->type;
    bool absolute = type == CALL_CLOCK_SLEEP && (call->arguments[1] & TIMER_ABSTIME);

    if (absolute)
        set_deadline(call, (clockid_t)call->arguments[0], out);
    else if (type != CALL_FUTEX)
        out->timeout_ns = call_time_ns(call);
    switch (type) {
    case CALL_RUNNING:
        out->state = THREAD_RUNNING;
        break;
    case CALL_READ:
    case CALL_WRITE:
    case CALL_SYNC:
    case CALL_CONTROL:
    case CALL_FLOCK:
    case CALL_FCNTL:
    case CALL_COPY:
        explain_descriptor_call(question, out);
        break;
    case CALL_CONNECT:
        explain_connect(question, out);
        break;
    case CALL_SYNC_ALL:
        out->kind = WAIT_FILE_SYNC;
        break;
    case CALL_OPEN:
    case CALL_PATH:
        explain_path(question, out);
        break;
    case CALL_POLL:
    case CALL_SELECT:
    case CALL_EPOLL:
        event_loop_explain(question, out);
        break;
    case CALL_SLEEP:
    case CALL_CLOCK_SLEEP:
        out->kind = WAIT_TIMER;
        break;
    case CALL_FUTEX:
        explain_futex(question, out);
        break;
    case CALL_WAIT_PID:
        explain_child(question, (pid_t)call->arguments[0], out);
        break;
    case CALL_WAIT_ID:
        explain_wait_id(question, out);
        break;
    case CALL_SIGNAL:
        blocked_set(question, out, WAIT_OTHER, "signal");
        out->child_may_wake = true;
        break;
    default:
        kernel_state_explain(question, out);
    }
}

static bool read_call(struct question *question, struct thread_handle *thread)
{
    struct call *call = &question->call;
    char file[40], text[256];

    if (thread->refused || question->reader->calls_hidden)
        return false;
    snprintf(file, sizeof(file), "task/%d/syscall", thread->tid);
    ssize_t length = thread->call_fd >= 0
                         ? file_reread(thread->call_fd, text, sizeof(text))
                         : procfs_read(question->reader->proc, call->pid, file, text, sizeof(text));
    thread->refused = length == -EACCES || length == -EPERM;
    if (length <= 0 || !call_parse(text, call))
        return false;
    if (call->layout->type == CALL_RESTART && thread->last_number >= 0)
        call->layout = call_layout(thread->last_number);
    else if (call->layout->type != CALL_RESTART)
        thread->last_number = call->number;
    return true;
}

void blocked_read(struct blocked_reader *reader, struct process *process,
                  struct thread_handle *thread, struct blocked *out)
{
    struct question question = {reader, process, {.pid = process->pid, .tid = thread->tid}};

    blocked_clear(out);
    out->state = THREAD_BLOCKED;
    reader->sockets.listed = 0;
    if (read_call(&question, thread)) {
        explain(&question, out);
        polled_lock_explain(&question, thread, out);
    } else {
        question.call.layout = NULL;
        kernel_state_explain(&question, out);
    }
}
