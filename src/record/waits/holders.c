#include "record/waits/holders.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/parse.h"
#include "record/waits/call.h"

/* A holder younger than this may be one of many short commands that its parent runs. */
#define YOUNG_NS (200 * NS_PER_MS)
#define PIPELINE_START_NS (500 * NS_PER_MS)
#define LONGEST_SEARCH_NS (25 * NS_PER_MS)

enum {
    MOST_RELATIVES = 48,
    MOST_SHARING_RELATIVES = 6, /* to look at, if the asker holds both ends itself */
    MOST_MATCHES = 12,
    MOST_DESCRIPTORS = 1024,
};

struct search {
    struct holders *holders;
    const struct wanted_file *wanted;
    struct process *asker;
    size_t visits_left, count;
    struct match {
        struct process *process;
        int fd;
    } matches[MOST_MATCHES];
};

void holders_init(struct holders *holders, struct tree *tree)
{
    holders->tree = tree;
    holders->proc = tree_proc(tree);
    holders->outside = budget_new(3 * LONGEST_SEARCH_NS, 400, clock_now_ns());
}

void holders_free(struct holders *holders)
{
    ARRAY_FREE(&holders->pids);
}

/* The process that took the lock held through a descriptor: 0 if unknown, -1 if there is none. */
static pid_t lock_taker(int proc, pid_t pid, int fd)
{
    char text[1024];
    int64_t taker = 0;
    const char *at =
        open_file_info(proc, pid, fd, text, sizeof(text)) ? strstr(text, "\nlock:") : NULL;

    if (!at)
        return -1;
    at++;
    scan_skip_words(&at, 5); /* lock: 1: FLOCK ADVISORY WRITE */
    scan_int(&at, &taker);
    return (pid_t)MAX(taker, 0);
}

static bool is_wanted(void *context, pid_t pid, int fd, const char *link)
{
    const struct search *search = context;
    enum holding holding = search->wanted->holding;

    if (strcmp(link, search->wanted->link) != 0)
        return false;
    if (holding == HOLDS_LOCK)
        return lock_taker(search->holders->proc, pid, fd) >= 0;
    return holding == HOLDS_OPEN ||
           open_file_allows(search->holders->proc, pid, fd, holding == HOLDS_FOR_WRITING);
}

static int held_by(struct search *search, pid_t pid)
{
    return open_files_find(search->holders->proc, pid, MOST_DESCRIPTORS, is_wanted, search);
}

static bool may_go_on(const struct search *search)
{
    return search->visits_left > 0 && search->count < MOST_MATCHES;
}

static const struct match *match_of(const struct search *search, const struct process *process)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->matches[i].process == process)
            return &search->matches[i];
    return NULL;
}

/* Returns whether it is a new match. */
static bool visit(struct search *search, struct process *process)
{
    if (!process || process == search->asker || !may_go_on(search) || match_of(search, process))
        return false;
    search->visits_left--;
    int fd = held_by(search, process->pid);
    if (fd >= 0)
        search->matches[search->count++] = (struct match){process, fd};
    return fd >= 0;
}

static void visit_descendants(struct search *search, const struct process *top)
{
    for (struct process *at = top->first_child; at && may_go_on(search);) {
        visit(search, at);
        if (at->first_child) {
            at = at->first_child;
            continue;
        }
        while (at != top && !at->next_sibling)
            at = at->parent;
        at = at == top ? NULL : at->next_sibling;
    }
}

/* Outwards in the order of starting, as the stages of a pipeline start one after the other. */
static void visit_neighbours(struct search *search)
{
    const struct tree *tree = search->holders->tree;
    struct process *before = tree_previous(tree, search->asker);
    struct process *after = tree_next(tree, search->asker);

    while (may_go_on(search) && (before || after) && !visit(search, before) &&
           !visit(search, after)) {
        before = before ? tree_previous(tree, before) : NULL;
        after = after ? tree_next(tree, after) : NULL;
    }
}

static void visit_relatives(struct search *search, bool also_asker)
{
    search->visits_left = also_asker ? MOST_SHARING_RELATIVES : MOST_RELATIVES;
    visit_descendants(search, search->asker);
    if (search->count > 0)
        return;
    if (!visit(search, search->asker->parent) && !also_asker)
        visit_neighbours(search);
    if (search->count == 0 || also_asker)
        return;
    /* Descriptors are inherited, so the other holders are this one's family. */
    const struct process *top = search->matches[0].process;
    while (visit(search, top->parent))
        top = top->parent;
    visit_descendants(search, top);
}

/* A shell that waits for its command holds the command's pipes, but does nothing with them. */
static int activity(int proc, pid_t pid)
{
    struct call call;
    char text[256];

    if (procfs_read(proc, pid, "syscall", text, sizeof(text)) <= 0 || !call_parse(text, &call))
        return 2;
    switch (call.layout->type) {
    case CALL_WAIT_PID:
    case CALL_WAIT_ID:
    case CALL_FORK:
    case CALL_SIGNAL:
        return 0;
    case CALL_SLEEP:
    case CALL_CLOCK_SLEEP:
        return 1;
    case CALL_RUNNING:
        return 3;
    default:
        return 2;
    }
}

static void choose(const struct search *search, struct holder *out)
{
    const struct match *best = &search->matches[0], *parent;
    int64_t best_score = -1;

    for (size_t i = 0; search->count > 1 && i < search->count; i++) {
        pid_t pid = search->matches[i].process->pid;
        int64_t score = ((int64_t)activity(search->holders->proc, pid) << 56) +
                        known_or(process_cpu_ns(pid), 0);
        if (score > best_score) {
            best_score = score;
            best = &search->matches[i];
        }
    }
    out->provisional = search->count > 1 && best_score >> 56 == 0;
    while (clock_now_ns() - best->process->start_ns < YOUNG_NS &&
           (parent = match_of(search, best->process->parent))) {
        best = parent;
        out->provisional = true;
    }
    /* A shell holds a pipe's other end until it has started the next stage. */
    out->provisional |= best->process == search->asker->parent &&
                        clock_now_ns() - search->asker->start_ns < PIPELINE_START_NS;
    out->pid = best->process->pid;
    out->fd = best->fd;
}

static int by_distance(const void *left, const void *right, void *context)
{
    pid_t from = *(pid_t *)context;

    return COMPARE(abs(*(const pid_t *)left - from), abs(*(const pid_t *)right - from));
}

/* Those that began at about the time of the recorder are the likeliest, so they come first. */
static void search_machine(struct search *search, struct holder *out)
{
    struct holders *holders = search->holders;
    int64_t began_ns = budget_clock_ns();
    pid_t recorder = getpid();

    out->provisional = budget_balance_ns(&holders->outside, clock_now_ns()) <= 0;
    if (out->provisional)
        return;
    holders->pids.count = 0;
    procfs_list(holders->proc, ".", &holders->pids);
    array_sort_stable(holders->pids.items, holders->pids.count, sizeof(pid_t), by_distance,
                      &recorder);
    ARRAY_EACH(pid, &holders->pids) {
        if (*pid != search->asker->pid && (out->fd = held_by(search, *pid)) >= 0)
            out->pid = *pid;
        if (out->pid != 0 || budget_clock_ns() - began_ns > LONGEST_SEARCH_NS)
            break;
    }
    holders->outside.balance_ns -= budget_clock_ns() - began_ns;
}

/* Children inherit a lock, but the one that took it says more. */
static void prefer_lock_taker(struct search *search, struct holder *out)
{
    pid_t taker = lock_taker(search->holders->proc, out->pid, out->fd);
    int fd = taker > 0 && taker != search->asker->pid ? held_by(search, taker) : -1;

    if (fd >= 0)
        *out = (struct holder){taker, fd};
}

static struct remembered_holder *slot_for(struct holders *holders, uint64_t key)
{
    return &holders->remembered[key % REMEMBERED_HOLDERS];
}

static bool still_holds(struct search *search, const struct holder *holder)
{
    char link[LINK_BYTES];

    return holder->pid == 0 ||
           (open_file_link(search->holders->proc, holder->pid, holder->fd, link) &&
            is_wanted(search, holder->pid, holder->fd, link));
}

/* Each connection to a server is a new socket, which would otherwise mean a new search. */
static void find_server(struct search *search, struct holder *out)
{
    const char *service = search->wanted->service;
    uint64_t key = hash_bytes(service, strlen(service));
    struct remembered_holder *slot = slot_for(search->holders, key);
    pid_t pid = slot->holder.pid;

    if (slot->key == key && clock_now_ns() < slot->until_ns &&
        (pid == 0 || known(process_cpu_ns(pid)))) {
        *out = slot->holder;
        return;
    }
    search_machine(search, out);
    if (!out->provisional)
        *slot =
            (struct remembered_holder){key, clock_now_ns() + (out->pid ? 30 : 1) * NS_PER_S, *out};
}

static uint64_t key_for(const struct wanted_file *wanted, pid_t pid, bool for_its_children)
{
    return hash_bytes(wanted->link, strlen(wanted->link)) ^
           hash_number(map_pair_key((uint32_t)pid, wanted->holding * 2 + for_its_children));
}

static bool recall(struct search *search, uint64_t key, struct holder *out)
{
    const struct remembered_holder *slot = slot_for(search->holders, key);

    if (slot->key != key || clock_now_ns() >= slot->until_ns || !still_holds(search, &slot->holder))
        return false;
    *out = slot->holder;
    return true;
}

static void search_anew(struct search *search, uint64_t key, struct holder *out)
{
    visit_relatives(search, out->also_asker);
    if (search->count > 0)
        choose(search, out);
    else if (!out->also_asker && search->wanted->service)
        find_server(search, out);
    else if (!out->also_asker)
        search_machine(search, out);
    if (search->wanted->holding == HOLDS_LOCK && out->pid != 0)
        prefer_lock_taker(search, out);

    bool may_change = search->count > 1 || out->also_asker || out->pid == 0;
    int64_t valid_ns = out->provisional ? YOUNG_NS / 2 : (may_change ? 1 : 10) * NS_PER_S;
    *slot_for(search->holders, key) =
        (struct remembered_holder){key, clock_now_ns() + valid_ns, *out};
}

struct holder holders_find(struct holders *holders, struct process *asker,
                           const struct wanted_file *wanted)
{
    uint64_t own_key = key_for(wanted, asker->pid, false);
    struct search search = {holders, wanted, asker};
    struct holder holder = {0};
    bool is_lock = wanted->holding == HOLDS_LOCK;

    if (recall(&search, own_key, &holder))
        return holder;
    holder.also_asker = !is_lock && held_by(&search, asker->pid) >= 0;
    if (is_lock || holder.also_asker || asker->first_child || !asker->parent) {
        search_anew(&search, own_key, &holder);
        return holder;
    }
    /* The workers of a pool all wait at one pipe, and need only one search among them. */
    uint64_t shared_key = key_for(wanted, asker->parent->pid, true);
    if (!recall(&search, shared_key, &holder))
        search_anew(&search, shared_key, &holder);
    int64_t until_ns = slot_for(holders, shared_key)->until_ns;
    if (slot_for(holders, own_key) != slot_for(holders, shared_key))
        *slot_for(holders, own_key) = (struct remembered_holder){own_key, until_ns, holder};
    return holder;
}
