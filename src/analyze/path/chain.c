/*
 * Walks back from the end of the run. A task that waits hands the path to the one that it waits
 * for: to the other end of a pipe, or to the child that ended last, and from that child's start to
 * the one that it had to follow.
 */
#include "analyze/path/chain.h"

/* An end is noticed a little late, and so can seem to follow the start that it led to. */
#define NOTICE_NS (2 * NS_PER_MS)
#define BUSY_LOAD 0.8
#define PIPE_BUSY_LOAD 0.5

enum occupation {
    ON_ITS_OWN,
    WITH_CHILDREN,
    WITH_PEER,
};

/* A task whose turn on the path is being worked through, from `to_ns` back to `from_ns`. */
struct visit {
    uint32_t task;
    uint32_t last_child; /* that held the path, or NO_ID */
    uint32_t longest;    /* of the children passed over, the one that started first; or NO_ID */
    size_t unpassed;     /* children that end early enough to be still of use */
    int64_t from_ns, to_ns;
    int64_t waiting_since_ns; /* it waits for its children from here to `to_ns` */
};

struct walk {
    const struct run *run;
    const struct family *family;
    struct activities *activities;
    struct chain *chain;
    ARRAY(struct visit) visits;
    bool *is_visited;
    struct map needed; /* by task: the last to end of those that it is known to need */
    int64_t interval_ns;
    bool failed;
};

/* Gives the top visit's task the path from `start_ns` on. */
static void keep(struct walk *walk, int64_t start_ns)
{
    struct visit *visit = &walk->visits.items[walk->visits.count - 1];
    size_t count = walk->chain->links.count;

    if (start_ns >= visit->to_ns)
        return;
    visit->to_ns = start_ns;
    if (count > 0 && walk->chain->links.items[count - 1].task == visit->task)
        walk->chain->links.items[count - 1].start_ns = start_ns;
    else
        walk->failed |= !ARRAY_PUSH(&walk->chain->links, (struct link){start_ns, visit->task});
}

static void begin_visit(struct walk *walk, uint32_t task, int64_t from_ns, int64_t to_ns)
{
    struct visit visit = {task, NO_ID, NO_ID, 0, from_ns, to_ns, to_ns};
    const uint32_t *children = family_children(walk->family, task, &visit.unpassed);

    for (size_t low = 0; task != NO_ID && low < visit.unpassed;) {
        size_t middle = low + (visit.unpassed - low) / 2;
        if (walk->run->tasks.items[children[middle]].end_ns <= to_ns + walk->interval_ns)
            low = middle + 1;
        else
            visit.unpassed = middle;
    }
    if (task != NO_ID)
        walk->is_visited[task] = true;
    walk->failed |= !ARRAY_PUSH(&walk->visits, visit);
}

/* The top visit's task keeps the path back to the other's end, and the other back to its start. */
static void hand_over(struct walk *walk, uint32_t other, int64_t not_before_ns)
{
    const struct task *task = &walk->run->tasks.items[other];

    keep(walk, MAX(task->end_ns, not_before_ns));
    struct visit *visit = &walk->visits.items[walk->visits.count - 1];
    int64_t from_ns = MAX(task->start_ns, not_before_ns), to_ns = visit->to_ns;
    if (from_ns >= to_ns)
        return;
    visit->to_ns = from_ns;
    begin_visit(walk, other, from_ns, to_ns);
}

/* One sample is a poor witness against a child that lived and ended between two of them. */
static bool excludes_children(const struct walk *walk, const struct slice *slice)
{
    const struct thread_wait *wait = slice->wait;

    if (!slice->is_seen || !wait_is_external(wait) || (wait->flags & WAIT_GUESSED) ||
        wait->end_ns - wait->start_ns <= 3 * walk->interval_ns)
        return false;
    /* A parent may poll for its child, which looks like many short sleeps. */
    return wait->kind != WAIT_TIMER || wait->wakeups < 3;
}

static enum occupation occupation_in(const struct walk *walk, const struct slice *slice,
                                     bool has_children, uint32_t *peer)
{
    const struct thread_wait *wait = slice->wait;

    *peer = NO_ID;
    if (has_children)
        return slice_load(slice) >= BUSY_LOAD || excludes_children(walk, slice) ? ON_ITS_OWN
                                                                                : WITH_CHILDREN;
    if (!wait || (wait->kind != WAIT_PIPE_READ && wait->kind != WAIT_PIPE_WRITE) ||
        wait->other_task == NO_ID || walk->is_visited[wait->other_task] ||
        slice_load(slice) >= PIPE_BUSY_LOAD)
        return ON_ITS_OWN;
    *peer = wait->other_task;
    return WITH_PEER;
}

/* What the visit's task was doing just before `to_ns`, and since when. */
static enum occupation occupation_of(struct walk *walk, const struct visit *visit, uint32_t *peer,
                                     int64_t *since_ns)
{
    size_t child_count;
    struct slice few[FEW_SLICES];
    uint32_t earlier_peer;

    family_children(walk->family, visit->task, &child_count);
    *since_ns = visit->from_ns;
    if (visit->task == NO_ID || walk->run->tasks.items[visit->task].kind != TASK_PROCESS)
        return WITH_CHILDREN;
    struct activity activity = activity_of(walk->activities, walk->run, visit->task, few);
    walk->failed |= !activity.slices;
    if (walk->failed)
        return ON_ITS_OWN;
    const struct slice *slice = activity_at(activity, visit->to_ns - 1);
    enum occupation occupation = occupation_in(walk, slice, child_count > 0, peer);
    while (slice > activity.slices && slice->start_ns > visit->from_ns &&
           occupation_in(walk, slice - 1, child_count > 0, &earlier_peer) == occupation &&
           earlier_peer == *peer)
        slice--;
    if (slice > activity.slices)
        *since_ns = MAX(visit->from_ns, slice->start_ns);
    return occupation;
}

/* Of the steps that ended at about the same time, one of the same recipe is the likeliest. */
static uint32_t prefer_same_group(const struct walk *walk, const struct visit *visit,
                                  const uint32_t *children)
{
    enum {
        MOST_TRIED = 64
    };
    const struct task *tasks = walk->run->tasks.items;
    uint32_t latest = children[visit->unpassed - 1];
    const char *group = visit->last_child == NO_ID ? NULL : tasks[visit->last_child].group;

    for (size_t i = 1; group && i <= MIN(visit->unpassed, MOST_TRIED); i++) {
        const struct task *task = &tasks[children[visit->unpassed - i]];
        if (task->kind != TASK_BUILD_STEP || task->end_ns < visit->to_ns - NS_PER_S / 2)
            break;
        if (task->group == group && task->start_ns < visit->to_ns)
            return children[visit->unpassed - i];
    }
    return latest;
}

/* The child that the visit's task waited for just before `to_ns`, or NO_ID. */
static uint32_t choose_child(struct walk *walk, struct visit *visit, int64_t slack_ns)
{
    const struct task *tasks = walk->run->tasks.items;
    size_t count;
    const uint32_t *children = family_children(walk->family, visit->task, &count);

    for (; visit->unpassed > 0; visit->unpassed--) {
        uint32_t id = children[visit->unpassed - 1];
        int64_t late_ns = tasks[id].kind == TASK_PROCESS ? slack_ns : 0;
        if (tasks[id].start_ns < visit->to_ns && tasks[id].end_ns <= visit->to_ns + late_ns)
            break;
        if (visit->longest == NO_ID || tasks[id].start_ns < tasks[visit->longest].start_ns)
            visit->longest = id;
    }
    uint32_t latest = visit->unpassed > 0 ? prefer_same_group(walk, visit, children) : NO_ID;
    int64_t gap_ns = visit->to_ns - (latest == NO_ID ? visit->from_ns : tasks[latest].end_ns);
    bool is_overlapped = visit->longest != NO_ID && tasks[visit->longest].start_ns < visit->to_ns;

    /* A step that started as soon as what it needs had ended waited for that, not for a slot. */
    uint32_t needed = (uint32_t)map_get(&walk->needed, visit->last_child, NO_ID);
    if (needed != NO_ID && !walk->is_visited[needed] && tasks[needed].start_ns < visit->to_ns &&
        visit->to_ns - tasks[needed].end_ns <= MAX(gap_ns, 0) + 50 * NS_PER_MS)
        return needed;
    walk->chain->is_inferred |= visit->last_child != NO_ID && (latest != NO_ID || is_overlapped) &&
                                (is_overlapped || tasks[latest].kind != TASK_PROCESS);
    /* Nothing owns the gaps between roots, so one that is still at work fills a long one. */
    if (visit->task == NO_ID && is_overlapped &&
        gap_ns > (visit->to_ns - tasks[visit->longest].start_ns) / 2)
        return visit->longest;
    return latest;
}

static void step_back(struct walk *walk)
{
    struct visit *visit = &walk->visits.items[walk->visits.count - 1];
    int64_t slack_ns = NOTICE_NS;

    if (visit->to_ns <= visit->waiting_since_ns) {
        uint32_t peer = NO_ID;
        int64_t since_ns;
        enum occupation occupation = occupation_of(walk, visit, &peer, &since_ns);
        if (occupation == WITH_PEER && walk->run->tasks.items[peer].start_ns < visit->to_ns) {
            hand_over(walk, peer, since_ns);
            return;
        }
        if (occupation != WITH_CHILDREN) {
            keep(walk, since_ns);
            return;
        }
        visit->waiting_since_ns = since_ns;
        slack_ns = walk->interval_ns; /* only a sample says when this wait ended */
    }
    uint32_t child = choose_child(walk, visit, slack_ns);
    if (child == NO_ID || walk->is_visited[child]) {
        keep(walk, visit->waiting_since_ns);
        return;
    }
    visit->last_child = child;
    hand_over(walk, child, visit->waiting_since_ns);
}

static void note_edges(struct walk *walk)
{
    const struct task *tasks = walk->run->tasks.items;

    ARRAY_EACH(edge, &walk->run->edges) {
        uint64_t *last = map_ensure(&walk->needed, edge->after, edge->before);
        walk->failed |= !last;
        if (last && tasks[edge->before].end_ns > tasks[*last].end_ns)
            *last = edge->before;
    }
}

/* A recording ends with its command, whatever orphans end at the same moment. */
static uint32_t only_command(const struct run *run)
{
    const struct task *first = run->tasks.items;

    return run->tree_outcomes.count <= 1 && first->kind == TASK_PROCESS &&
                   first->end_ns >= run->outcome.end_ns - NOTICE_NS * 10
               ? 0
               : NO_ID;
}

int chain_walk(const struct path_sources *sources, struct activities *activities, struct chain *out)
{
    const struct run *run = sources->run;
    struct walk walk = {run,
                        sources->family,
                        activities,
                        out,
                        .is_visited = calloc(run->tasks.count, sizeof(bool)),
                        .interval_ns = run_interval_ns(run)};

    walk.failed = !walk.is_visited;
    note_edges(&walk);
    if (!walk.failed)
        begin_visit(&walk, NO_ID, run->outcome.start_ns, run->outcome.end_ns);
    if (!walk.failed && only_command(run) != NO_ID)
        hand_over(&walk, only_command(run), run->outcome.start_ns);
    while (!walk.failed && walk.visits.count > 0) {
        const struct visit *visit = &walk.visits.items[walk.visits.count - 1];
        if (visit->to_ns > visit->from_ns) {
            step_back(&walk);
            continue;
        }
        if (visit->task != NO_ID)
            walk.is_visited[visit->task] = false;
        walk.visits.count--;
    }
    ARRAY_FREE(&walk.visits);
    map_free(&walk.needed);
    free(walk.is_visited);
    return walk.failed ? -ENOMEM : 0;
}
