#include "record/waits/choice.h"

/* A shorter sleep, over and over, is a way of waiting for something else. */
#define LONGEST_POLL_NS NS_PER_S
#define RECENT_NS (2 * NS_PER_S)

enum {
    MOST_JOINS = 8
};

/* From the least likely to the most. The leader is the main thread, or the one that it joins. */
enum rank {
    IDLE_WORKER,
    IDLE_LEADER,
    WORKER_MAY_HEAR_CHILD,
    WORKER_TIMED_WAIT,
    WORKER_WATCHES_DEVICE,
    WORKER_ACCEPTS,
    WORKER_LOOP_TIMER,
    WORKER_UNKNOWN,
    LEADER_TIMED_WAIT,
    WORKER_SLEEPS,
    LEADER_ACCEPTS,
    WORKER_AWAITS_INPUT,
    LEADER_POLLS,
    WORKER_AWAITS_PROCESS,
    WORKER_AWAITS_ANSWER,
    LEADER_LOOP_AWAITS,
    WORKER_HELD_UP, /* in a wait that nothing idles in */
    LEADER_BLOCKED,
};

static bool is_timed(const struct blocked *wait)
{
    return known(wait->timeout_ns) || known(wait->deadline_ns);
}

static enum rank worker_rank(const struct blocked *wait)
{
    switch (wait->kind) {
    case WAIT_THREAD:
        return is_timed(wait) ? WORKER_TIMED_WAIT : IDLE_WORKER;
    case WAIT_THREAD_LOCK:
        return IDLE_WORKER;
    case WAIT_OTHER:
        return wait->child_may_wake ? IDLE_WORKER : WORKER_WATCHES_DEVICE;
    case WAIT_GPU:
        return wait->in_event_loop ? WORKER_WATCHES_DEVICE : WORKER_HELD_UP;
    case WAIT_ACCEPT:
        return WORKER_ACCEPTS;
    case WAIT_UNKNOWN:
        return WORKER_UNKNOWN;
    case WAIT_TIMER:
        return wait->in_event_loop ? WORKER_LOOP_TIMER : WORKER_SLEEPS;
    case WAIT_TERMINAL:
        return WORKER_AWAITS_INPUT;
    case WAIT_PIPE_READ:
        return wait->other_task == NO_ID ? WORKER_AWAITS_INPUT : WORKER_AWAITS_PROCESS;
    case WAIT_CHILD:
        return WORKER_AWAITS_PROCESS;
    case WAIT_RECEIVE:
    case WAIT_SERVICE:
        return WORKER_AWAITS_ANSWER;
    default:
        return WORKER_HELD_UP;
    }
}

static bool polls(const struct thread *thread)
{
    const struct stretch *stretch = &thread->stretch;

    return stretch->open && stretch->wait.kind == WAIT_TIMER && stretch->wait.wakeups > 0 &&
           stretch->wait.timeout_ns <= LONGEST_POLL_NS;
}

static enum rank leader_rank(const struct thread *thread)
{
    const struct blocked *wait = &thread->found;

    switch (wait->kind) {
    case WAIT_THREAD:
    case WAIT_THREAD_LOCK:
        return is_timed(wait) ? LEADER_TIMED_WAIT : IDLE_LEADER;
    case WAIT_ACCEPT:
        return LEADER_ACCEPTS;
    case WAIT_TIMER:
        return wait->in_event_loop || polls(thread) ? LEADER_POLLS : LEADER_BLOCKED;
    case WAIT_OTHER:
        return wait->child_may_wake || wait->in_event_loop ? LEADER_TIMED_WAIT : LEADER_BLOCKED;
    default:
        if (!wait->in_event_loop)
            return LEADER_BLOCKED;
        return worker_rank(wait) == WORKER_AWAITS_INPUT ? LEADER_POLLS : LEADER_LOOP_AWAITS;
    }
}

static const struct thread *leader_of(const struct threads *threads, pid_t pid)
{
    const struct thread *leader = threads_find(threads, pid), *next;

    for (int i = 0; leader && i < MOST_JOINS; i++, leader = next) {
        next = threads_find(threads, leader->found.awaited_tid);
        if (!next || next->found.state != THREAD_BLOCKED)
            break;
    }
    return leader;
}

static enum rank rank_of(const struct thread *thread, bool leads, const struct process *process)
{
    if (thread->found.child_may_wake && process->first_child && thread->found.kind != WAIT_CHILD)
        return leads ? WORKER_AWAITS_PROCESS : WORKER_MAY_HEAR_CHILD;
    return leads ? leader_rank(thread) : worker_rank(&thread->found);
}

/* When no thread waits for anything outside the process, only a child or a timeout can wake it. */
static struct blocked meaning_of(struct blocked wait, bool leads, const struct process *process)
{
    if (wait.child_may_wake && process->first_child) {
        wait.kind = WAIT_CHILD;
        wait.on = NULL;
    } else if (wait.kind == WAIT_THREAD && is_timed(&wait)) {
        wait.kind = WAIT_TIMER;
        wait.guessed = !leads;
    }
    return wait;
}

const struct thread *choose_wait(const struct threads *threads, const struct process *process,
                                 int64_t now_ns, struct blocked *wait)
{
    const struct thread *leader = leader_of(threads, process->pid), *best = NULL;
    unsigned best_score = 0;

    ARRAY_EACH(thread, &threads->list) {
        if (thread->found.state == THREAD_RUNNING)
            return NULL;
        if (thread->found.state == THREAD_GONE)
            continue;
        enum rank rank = rank_of(thread, thread == leader, process);
        /* A connection in use goes before an idle one. Among timers, use marks housekeeping. */
        bool in_use = rank >= WORKER_AWAITS_INPUT && now_ns - thread->ran_ns < RECENT_NS;
        /* Of equals the youngest, since a runtime starts its own threads first. */
        if (2 * rank + in_use >= best_score) {
            best_score = 2 * rank + in_use;
            best = thread;
        }
    }
    if (best)
        *wait = meaning_of(best->found, best == leader, process);
    return best;
}
