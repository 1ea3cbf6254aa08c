/* Chooses among the descriptors that poll, select or epoll watches. */
#include <limits.h>
#include <poll.h>
#include <string.h>

#include "base/parse.h"
#include "record/waits/reader.h"

enum {
    MOST_WATCHED = 256,
    MOST_EXPLAINED = 12, /* of pipes and sockets, which cost the most */
    MOST_CHILD_PIPES = 3,
};

struct watched_set {
    size_t count;
    struct pollfd items[MOST_WATCHED];
};

static void add(struct watched_set *set, int fd, unsigned events)
{
    if (fd >= 0 && set->count < MOST_WATCHED && (events & (POLLIN | POLLOUT | POLLPRI)))
        set->items[set->count++] = (struct pollfd){fd, (short)(events & (POLLIN | POLLOUT))};
}

static bool read_poll(const struct call *call, struct watched_set *set)
{
    struct pollfd items[MOST_WATCHED];
    size_t count = MIN((unsigned)call->arguments[1], MOST_WATCHED);

    if (count > 0 && !call_copy(call, call->arguments[0], items, count * sizeof(items[0])))
        return false;
    for (size_t i = 0; i < count; i++)
        add(set, items[i].fd,
            (items[i].events & POLLRDNORM ? POLLIN : 0) |
                (items[i].events & POLLWRNORM ? POLLOUT : 0) | (unsigned short)items[i].events);
    return true;
}

static bool read_select(const struct call *call, struct watched_set *set)
{
    enum {
        WORD_BITS = sizeof(long) * CHAR_BIT,
        MOST_BITS = 4096
    };
    unsigned long words[MOST_BITS / WORD_BITS];
    size_t count = MIN((unsigned)call->arguments[0], MOST_BITS);

    for (int which = 1; which <= 2 && count > 0; which++) {
        if (call->arguments[which] == 0)
            continue;
        if (!call_copy(call, call->arguments[which], words,
                       howmany(count, WORD_BITS) * sizeof(long)))
            return false;
        for (size_t fd = 0; fd < count; fd++)
            if (words[fd / WORD_BITS] >> fd % WORD_BITS & 1)
                add(set, (int)fd, which == 1 ? POLLIN : POLLOUT);
    }
    return true;
}

static bool read_epoll(const struct question *question, int epoll, struct watched_set *set)
{
    const unsigned edge_triggered = 1u << 31;
    char text[16384];
    int64_t fd;

    if (!open_file_info(question->reader->proc, question->call.tid, epoll, text, sizeof(text)))
        return false;
    for (const char *at = text; (at = strstr(at, "\ntfd:"));) {
        at += strlen("\ntfd:");
        if (!scan_int(&at, &fd))
            continue;
        scan_skip_words(&at, 1);
        unsigned events = (unsigned)strtoul(at, NULL, 16);
        /* Go and Tokio ask for both directions once and for all, which says nothing. */
        if ((events & edge_triggered) && (events & POLLIN))
            events &= ~(unsigned)POLLOUT;
        add(set, (int)fd, events);
    }
    return true;
}

/* How likely it is to be what the loop waits for. At 0 it is the loop's own machinery. */
static int likelihood(const struct blocked *wait)
{
    switch (wait->kind) {
    case WAIT_CONNECT:
    case WAIT_SEND:
    case WAIT_PIPE_WRITE:
        return 9;
    case WAIT_RECEIVE:
    case WAIT_SERVICE:
        return 8;
    case WAIT_PIPE_READ:
        return wait->other_task != NO_ID ? 7 : 4;
    case WAIT_CHILD:
        return 6;
    case WAIT_TERMINAL:
        return 5;
    case WAIT_ACCEPT:
        return 3;
    case WAIT_GPU:
        return 2;
    case WAIT_OTHER:
        return wait->child_may_wake ? 0 : 1;
    default:
        return 0;
    }
}

static bool leads_to_descendant(const struct question *question, const struct blocked *wait)
{
    if (wait->other_task == NO_ID || (wait->kind != WAIT_PIPE_READ && wait->kind != WAIT_CHILD))
        return false;
    const struct process *at = tree_find(question->reader->tree, wait->other_pid);
    while (at && at != question->process)
        at = at->parent;
    return at != NULL;
}

struct choice {
    struct blocked best;
    size_t candidates, explained, child_pipes;
    pid_t child;
    bool several_children;
    int64_t deadline_ns;
};

static void consider(const struct question *question, const struct descriptor *descriptor,
                     bool writing, struct choice *choice)
{
    struct blocked wait = BLOCKED_NOTHING;

    if (descriptor->type == DESCRIPTOR_PIPE && !writing && choice->child_pipes >= MOST_CHILD_PIPES)
        return;
    if ((descriptor->type == DESCRIPTOR_PIPE || descriptor->type == DESCRIPTOR_SOCKET) &&
        choice->explained++ >= MOST_EXPLAINED)
        return;
    descriptor_explain(question, descriptor, writing, &wait);
    if (known(wait.deadline_ns))
        choice->deadline_ns = MIN(wait.deadline_ns, known_or(choice->deadline_ns, INT64_MAX));
    if (leads_to_descendant(question, &wait)) {
        choice->child_pipes++;
        choice->several_children |= choice->child != 0 && choice->child != wait.other_pid;
        choice->child = wait.other_pid;
    }
    /* A child's output and errors are one candidate. */
    choice->candidates += likelihood(&wait) > 0 &&
                          (wait.other_task == NO_ID || wait.other_task != choice->best.other_task);
    if (likelihood(&wait) > likelihood(&choice->best)) {
        blocked_clear(&choice->best);
        choice->best = wait;
    } else {
        blocked_clear(&wait);
    }
}

static int newest_first(const void *left, const void *right)
{
    return COMPARE(((const struct pollfd *)right)->fd, ((const struct pollfd *)left)->fd);
}

void event_loop_explain(const struct question *question, struct blocked *out)
{
    const struct call *call = &question->call;
    enum call_type type = call->layout->type;
    struct choice choice = {.best = BLOCKED_NOTHING, .deadline_ns = UNKNOWN};
    struct descriptor descriptor;
    struct watched_set set;

    set.count = 0;
    if (type == CALL_POLL     ? !read_poll(call, &set)
        : type == CALL_SELECT ? !read_select(call, &set)
                              : !read_epoll(question, call_descriptor(call), &set))
        return;
    qsort(set.items, set.count, sizeof(set.items[0]), newest_first);
    for (size_t i = 0; i < set.count; i++) {
        if (!descriptor_read(question, set.items[i].fd, &descriptor))
            continue;
        if (descriptor.type == DESCRIPTOR_EPOLL)
            read_epoll(question, descriptor.fd, &set);
        else
            consider(question, &descriptor, set.items[i].events & POLLOUT, &choice);
    }
    struct blocked *best = &choice.best;
    bool timed = known(out->timeout_ns) || known(choice.deadline_ns);
    if (choice.several_children && leads_to_descendant(question, best)) {
        blocked_clear(best);
        best->kind = WAIT_CHILD;
    } else if (choice.candidates == 0) {
        best->kind = timed ? WAIT_TIMER : WAIT_THREAD;
        best->child_may_wake = !timed;
    } else {
        best->guessed = choice.candidates > 1;
    }
    best->state = THREAD_BLOCKED;
    best->in_event_loop = type == CALL_EPOLL || set.count > 1;
    best->timeout_ns = out->timeout_ns;
    best->deadline_ns = choice.deadline_ns;
    *out = *best;
}
