/* `timeout`: a step on the path lasted until a time limit ended it. */
#include <signal.h>

#include "analyze/findings/rules.h"

#define LEAST_LIMIT_NS (500 * NS_PER_MS)
#define START_UP_NS (250 * NS_PER_MS) /* by which a task can outlast its limit */
#define KILL_DELAY_NS (40 * NS_PER_MS)

enum {
    STATUS_TIMED_OUT = 124, /* of timeout(1) */
    MOST_FINDINGS = 3,
};

/* A number among the arguments that, as seconds, is how long the task lasted; or UNKNOWN. */
static int64_t stated_limit_ns(const struct task *task)
{
    bool is_expected = false;

    ARGUMENTS_EACH(word, task) {
        const char *value = strchr(word, '=');
        bool names_limit = strcasestr(word, "time") || strcasestr(word, "wait") ||
                           (word[0] == '-' && strlen(word) == 2 && strchr("mwWtT", word[1]));
        int64_t limit_ns = known_from_double(strtod(value ? value + 1 : word, NULL) * 1e9);
        if ((value ? names_limit : is_expected) && limit_ns >= LEAST_LIMIT_NS &&
            task_duration_ns(task) >= limit_ns && task_duration_ns(task) - limit_ns <= START_UP_NS)
            return limit_ns;
        is_expected = names_limit;
    }
    return UNKNOWN;
}

/* A parent that kills its child after a whole number of seconds, or of halves, had set a limit. */
static int64_t round_limit_ns(const struct task *task)
{
    int64_t limit_ns =
        (task_duration_ns(task) + KILL_DELAY_NS / 4) / LEAST_LIMIT_NS * LEAST_LIMIT_NS;
    bool was_ended = task->signal == SIGKILL || task->signal == SIGTERM || task->signal == SIGALRM;

    return was_ended && !(task->flags & TASK_OOM_KILLED) && task->parent != NO_ID &&
                   limit_ns >= NS_PER_S && task_duration_ns(task) - limit_ns <= KILL_DELAY_NS
               ? limit_ns
               : UNKNOWN;
}

/* Without this sign, the round length may be chance, as when a pool ends its workers. */
static bool parent_watched_clock(const struct run *run, const struct task *task)
{
    int64_t lately_ns = task->end_ns - 2 * run_interval_ns(run);

    ARRAY_EACH(wait, &run->waits)
        if (wait->task == task->parent && wait->start_ns < task->end_ns &&
            wait->end_ns >= lately_ns && (wait->kind == WAIT_TIMER || known(wait->timeout_ns)))
            return true;
    return false;
}

static int64_t task_limit_ns(const struct evidence *evidence, uint32_t id, uint32_t *enforcer)
{
    const struct task *task = &evidence->run->tasks.items[id];
    const struct task *parent =
        task->parent == NO_ID ? NULL : &evidence->run->tasks.items[task->parent];

    *enforcer = task->parent;
    if (task_duration_ns(task) < LEAST_LIMIT_NS ||
        steps_program(evidence->steps, id)->role == ROLE_TIMEOUT)
        return UNKNOWN;
    if (parent && steps_program(evidence->steps, task->parent)->role == ROLE_TIMEOUT &&
        (parent->exit_code == STATUS_TIMED_OUT || parent->signal == SIGKILL))
        return task_duration_ns(task);
    /* A shell has no timer of its own: what it kills, it kills when something else is done. */
    if (known(round_limit_ns(task)) &&
        steps_program(evidence->steps, task->parent)->role != ROLE_SHELL &&
        (task->signal == SIGALRM || parent_watched_clock(evidence->run, task)))
        return round_limit_ns(task);
    *enforcer = NO_ID;
    return task_failed(task) ? stated_limit_ns(task) : UNKNOWN;
}

/*
 * A call with a time limit that it used up. An event loop's next round would prolong the wait. In
 * a background thread, the limit is more often the loop's own beat.
 */
static bool ran_out(const struct run *run, const struct thread_wait *wait, int64_t interval_ns)
{
    const struct task *task = &run->tasks.items[wait->task];
    enum cause cause = cause_of_wait(wait);

    if (wait->tid != task->pid && !task_failed(task))
        return false;
    return (cause == CAUSE_NETWORK || cause == CAUSE_SERVICE || cause == CAUSE_LOCK) &&
           wait->timeout_ns > NS_PER_S + interval_ns && wait->wakeups <= 2 &&
           llabs(wait->end_ns - wait->start_ns - wait->timeout_ns) <= interval_ns;
}

struct limited {
    const struct evidence *evidence;
    struct map owners; /* by task: the one, itself or above it, that ran into a limit */
    int64_t interval_ns;
};

static bool key_of_limited(const struct path_segment *segment, const void *context, uint64_t *key)
{
    const struct limited *limited = context;
    const struct thread_wait *wait = path_wait(limited->evidence->path, segment);
    uint32_t owner = (uint32_t)map_get(&limited->owners, segment->task, NO_ID);

    if (owner == NO_ID && wait && ran_out(limited->evidence->run, wait, limited->interval_ns))
        owner = segment->task;
    *key = steps_like(limited->evidence->steps, owner);
    return owner != NO_ID;
}

static int list_owners(struct limited *limited)
{
    const struct evidence *evidence = limited->evidence;
    uint32_t enforcer;

    for (uint32_t id = 0; id < evidence->run->tasks.count; id++) {
        const struct task *task = &evidence->run->tasks.items[id];
        uint32_t owner = (uint32_t)map_get(&limited->owners, task->parent, NO_ID);
        if (owner == NO_ID && evidence->subtrees->path_ns[id] >= task_duration_ns(task) / 2 &&
            known(task_limit_ns(evidence, id, &enforcer)))
            owner = id;
        if (owner != NO_ID && !map_put(&limited->owners, id, owner))
            return -ENOMEM;
    }
    return 0;
}

static int report(const struct limited *limited, const struct path_part *part, finding_array *out)
{
    const struct evidence *evidence = limited->evidence;
    struct finding finding = finding_of_part(FINDING_TIMEOUT, part);
    uint32_t owner = (uint32_t)map_get(&limited->owners, finding_task(&finding), NO_ID);
    int64_t by_cause_ns[CAUSE_COUNT];

    if (!worth_advising(evidence, &finding))
        return 0;
    finding.timeout = (struct timeout_evidence){part->wait ? part->wait->timeout_ns : UNKNOWN,
                                                NO_ID, part->cause, part->wait};
    if (owner != NO_ID) {
        const struct task *task = &evidence->run->tasks.items[owner];
        finding.timeout.limit_ns = task_limit_ns(evidence, owner, &finding.timeout.enforcer);
        finding.step_count = llround((double)finding.cost_ns / (double)task_duration_ns(task));
        finding_put_first(&finding, owner);
        path_causes_between(evidence->path, task->start_ns, task->end_ns, by_cause_ns);
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
            if (by_cause_ns[cause] > by_cause_ns[finding.timeout.cause])
                finding.timeout.cause = cause;
    }
    if (part->wait && cause_of_wait(part->wait) != finding.timeout.cause)
        finding.timeout.wait = NULL;
    explain_part(evidence, key_of_limited, limited, part->key);
    return findings_add(out, finding);
}

int find_timeouts(const struct evidence *evidence, finding_array *out)
{
    struct limited limited = {evidence, .interval_ns = run_interval_ns(evidence->run)};
    path_part_array parts = {0};

    if (!has_path_of_processes(evidence))
        return 0;
    int rc = list_owners(&limited);
    if (rc == 0)
        rc = path_add_up(evidence->path, evidence->steps, key_of_limited, &limited, &parts);
    for (size_t i = 0; rc == 0 && i < MIN(parts.count, MOST_FINDINGS); i++)
        rc = report(&limited, &parts.items[i], out);
    ARRAY_FREE(&parts);
    map_free(&limited.owners);
    return rc;
}
