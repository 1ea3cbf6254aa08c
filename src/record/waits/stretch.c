#include "record/waits/stretch.h"

#include <string.h>

/* With the store's own delay, a wait is in the file about a second after it began. */
#define ANNOUNCE_NS (300 * NS_PER_MS)
/* For so long, a better name for the other party also holds for the time before. */
#define RENAME_NS (400 * NS_PER_MS)

struct change stretch_estimate_change(const struct stretch *before, bool blocked_after,
                                      const struct interval *interval)
{
    int64_t busy_ns = MIN(interval->busy_ns, interval->to_ns - interval->from_ns);
    int64_t latest_ns = interval->to_ns - busy_ns, end_ns = latest_ns;

    if (!before || !before->open)
        return (struct change){interval->from_ns, interval->from_ns + busy_ns};
    int64_t due_ns = before->deadline_ns;
    if (!known(due_ns) && known(before->wait.timeout_ns) && before->wait.wakeups == 0)
        due_ns = before->wait.start_ns + before->wait.timeout_ns;
    if (busy_ns < interval->busy_ns) /* it queued for a CPU while it still seemed blocked */
        return (struct change){interval->to_ns - interval->busy_ns, interval->to_ns};
    if (blocked_after && due_ns >= interval->from_ns && due_ns <= interval->to_ns)
        end_ns = MIN(due_ns, latest_ns);
    else if (blocked_after)
        end_ns = interval->from_ns + (latest_ns - interval->from_ns) / 2;
    return (struct change){end_ns, end_ns + busy_ns};
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_party(const struct thread_wait *wait, const struct blocked *found)
{
    return wait->other_task == found->other_task && wait->outsider_pid == found->outsider_pid;
}

bool stretch_matches(const struct stretch *stretch, const struct blocked *found)
{
    if (!stretch->open || found->state != THREAD_BLOCKED || stretch->wait.kind != found->kind ||
        !same_text(stretch->wait.on, found->on))
        return false;
    bool unnamed = stretch->wait.other_task == NO_ID && stretch->wait.outsider_pid == 0;
    bool brief = stretch->wait.end_ns - stretch->wait.start_ns < RENAME_NS;
    return same_party(&stretch->wait, found) ||
           (stretch->provisional && (unnamed || brief) && stretch->object == found->object);
}

static char *copy_of(const char *text)
{
    return text ? strdup(text) : NULL;
}

static void take_party(struct stretch *stretch, const struct blocked *found)
{
    free((char *)stretch->wait.outsider);
    stretch->wait.outsider = copy_of(found->outsider);
    stretch->wait.outsider_pid = found->outsider_pid;
    stretch->wait.other_task = found->other_task;
}

/* Keeps the longest limit: a loop passes on what is left of one, and polling backs off. */
static void take_sample(struct stretch *stretch, const struct blocked *found, int64_t called_ns,
                        int64_t now_ns)
{
    int64_t timeout_ns = found->timeout_ns;

    if (known(found->deadline_ns))
        timeout_ns = MIN(MAX(found->deadline_ns - called_ns, 0), known_or(timeout_ns, INT64_MAX));
    stretch->wait.timeout_ns = MAX(stretch->wait.timeout_ns, timeout_ns);
    stretch->wait.end_ns = now_ns;
    stretch->deadline_ns = found->deadline_ns;
    stretch->object = found->object;
    stretch->provisional = found->ask_again;
}

void stretch_open(struct stretch *stretch, const struct blocked *found, int64_t start_ns,
                  const struct interval *interval)
{
    *stretch = (struct stretch){.wait = wait_blank(found->kind), .open = true};
    stretch->wait.start_ns = start_ns;
    stretch->wait.on = copy_of(found->on);
    stretch->wait.flags = found->guessed ? WAIT_GUESSED : 0;
    stretch->wait.wakeups = known(interval->wakeups) ? 0 : UNKNOWN;
    stretch->edge_wakeups = MAX(interval->wakeups, 1) - 1;
    stretch->announce_ns = start_ns + ANNOUNCE_NS;
    take_party(stretch, found);
    /* After several wake-ups, there is no telling when the present call began. */
    take_sample(stretch, found, stretch->edge_wakeups > 1 ? interval->to_ns : start_ns,
                interval->to_ns);
}

void stretch_extend(struct stretch *stretch, const struct blocked *found,
                    const struct interval *interval)
{
    bool woke_on_time = interval->wakeups == 1 && stretch->deadline_ns >= interval->from_ns &&
                        stretch->deadline_ns <= interval->to_ns;

    if (!same_party(&stretch->wait, found)) {
        take_party(stretch, found);
        stretch->announce_ns = stretch->wait.start_ns + ANNOUNCE_NS;
    }
    if (known(interval->wakeups))
        stretch->wait.wakeups = known_or(stretch->wait.wakeups, 0) + interval->wakeups;
    if (interval->wakeups > 0) {
        stretch->restless_ns += interval->to_ns - interval->from_ns;
        stretch->restless_count++;
    }
    stretch->resampled = true;
    take_sample(stretch, found,
                woke_on_time ? stretch->deadline_ns + interval->busy_ns : interval->to_ns,
                interval->to_ns);
}

/* Where the thread mostly lay still, a burst of wake-ups was work beside the wait, not many waits.
 */
static int64_t wakeups_until(const struct stretch *stretch, int64_t end_ns)
{
    const struct thread_wait *wait = &stretch->wait;

    if (!known(wait->wakeups))
        return UNKNOWN;
    if (!stretch->resampled)
        return end_ns - wait->end_ns < wait->end_ns - wait->start_ns ? stretch->edge_wakeups : 0;
    if (stretch->restless_ns < (end_ns - wait->start_ns) / 2)
        return stretch->restless_count;
    return wait->wakeups +
           MIN(stretch->edge_wakeups, wait->wakeups / MAX(stretch->restless_count, 1));
}

static void write_wait(const struct stretch *stretch, struct tree *tree, struct process *process,
                       int64_t end_ns, unsigned flags)
{
    struct thread_wait wait = stretch->wait;

    wait.task = tree_task(tree, process);
    wait.end_ns = end_ns;
    wait.flags |= flags;
    wait.wakeups = wakeups_until(stretch, end_ns);
    writer_wait(tree_session(tree)->out, &wait);
}

int64_t stretch_announce(struct stretch *stretch, struct tree *tree, struct process *process,
                         int64_t now_ns)
{
    if (!stretch->open)
        return INT64_MAX;
    if (now_ns >= stretch->announce_ns) {
        write_wait(stretch, tree, process, now_ns, WAIT_OPEN);
        stretch->announced = true;
        /* Again, ever more rarely, only to keep its count of wake-ups near the truth. */
        stretch->announce_ns =
            stretch->wait.wakeups > 0 ? now_ns + (now_ns - stretch->wait.start_ns) : INT64_MAX;
    }
    return stretch->announce_ns;
}

void stretch_close(struct stretch *stretch, struct tree *tree, struct process *process,
                   int64_t end_ns)
{
    if (stretch->open && (end_ns > stretch->wait.start_ns || stretch->announced))
        write_wait(stretch, tree, process, end_ns, 0);
    stretch_free(stretch);
}

void stretch_free(struct stretch *stretch)
{
    free((char *)stretch->wait.on);
    free((char *)stretch->wait.outsider);
    *stretch = (struct stretch){0};
}
