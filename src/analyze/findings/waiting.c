/* The findings of waiting: each cause of the path other than computing, by the steps that waited.
 */
#include "analyze/findings/rules.h"

enum {
    MOST_OF_A_TOPIC = 2,
    LEAST_POLLS = 3,
    MANY_WAKEUPS = 100,
};

#define NO_TOPIC FINDING_KIND_COUNT
#define LEAST_SYNC_SHARE 0.4

static enum finding_kind topic_of(const struct path_segment *segment,
                                  const struct thread_wait *wait)
{
    switch (segment->cause) {
    case CAUSE_NETWORK:
        return FINDING_NETWORK;
    case CAUSE_SERVICE:
        return FINDING_SERVICE;
    case CAUSE_LOCK:
        return FINDING_LOCK;
    case CAUSE_DISK:
        return FINDING_DISK;
    case CAUSE_SLEEP:
        return FINDING_SLEEP;
    case CAUSE_PIPE:
        return FINDING_PIPE;
    case CAUSE_TERMINAL:
        return FINDING_TERMINAL;
    default:
        return wait && wait->kind == WAIT_STOPPED ? FINDING_STOPPED : NO_TOPIC;
    }
}

struct selection {
    const struct evidence *evidence;
    bool by_step;
};

/* The topic, and below it the like steps unless all are taken together. */
static bool key_of_wait(const struct path_segment *segment, const void *context, uint64_t *key)
{
    const struct selection *selection = context;
    const struct evidence *evidence = selection->evidence;

    if (segment->cause <= CAUSE_GPU || segment->task == NO_ID ||
        !segment_is_open(evidence, segment))
        return false;
    enum finding_kind topic = topic_of(segment, path_wait(evidence->path, segment));
    *key = map_pair_key(topic, selection->by_step ? steps_like(evidence->steps, segment->task) : 0);
    return topic != NO_TOPIC;
}

/*
 * An event loop also wakes whenever its time limit passes, which is no answer. Only the longest
 * limit is recorded, and loops such as curl's use shorter ones too.
 */
static int64_t wakeups_of(const struct thread_wait *wait)
{
    int64_t wakeups = known_or(wait->wakeups, 0);

    if (wait->kind != WAIT_TIMER && wait->timeout_ns > 0)
        wakeups -= 3 * ((wait->end_ns - wait->start_ns) / wait->timeout_ns);
    return MAX(wakeups, 0);
}

static int64_t count_wakeups(const struct selection *selection, uint64_t key)
{
    const struct path *path = selection->evidence->path;
    const struct thread_wait *previous = NULL;
    int64_t count = 0;
    uint64_t found;

    ARRAY_EACH(segment, &path->segments) {
        const struct thread_wait *wait = path_wait(path, segment);
        if (!wait || wait == previous || wait->task != segment->task ||
            !key_of_wait(segment, selection, &found) || found != key)
            continue;
        count = known_sum(count, wakeups_of(wait));
        previous = wait;
    }
    return count;
}

/* The command that a script ran just before a sleep, if it ran that again and again. */
static uint32_t find_probe(const struct evidence *evidence, const struct finding *finding)
{
    const struct task *tasks = evidence->run->tasks.items;
    uint32_t sleep = finding_task(finding), probe = NO_ID;
    size_t count, runs = 0;
    const uint32_t *siblings = family_children(evidence->family, tasks[sleep].parent, &count);

    if (finding->step_count < LEAST_POLLS)
        return NO_ID;
    for (size_t i = 1; i + 1 < count; i++)
        if (siblings[i] == sleep)
            probe = siblings[task_failed(&tasks[siblings[i - 1]]) ? i - 1 : i + 1];
    for (size_t i = 0; probe != NO_ID && i < count; i++)
        runs += tasks[siblings[i]].argv == tasks[probe].argv;
    return runs >= LEAST_POLLS && tasks[probe].name != tasks[sleep].name ? probe : NO_ID;
}

/* A program that syncs often also waits to create, write and remove the files that it syncs. */
static bool is_much_syncing(const struct selection *selection, const struct path_part *part)
{
    const struct path *path = selection->evidence->path;
    int64_t sync_ns = 0;
    uint64_t found;

    ARRAY_EACH(segment, &path->segments) {
        const struct thread_wait *wait = path_wait(path, segment);
        if (wait && wait->kind == WAIT_FILE_SYNC && key_of_wait(segment, selection, &found) &&
            found == part->key)
            sync_ns += path_length_ns(path, segment);
    }
    return (double)sync_ns >= LEAST_SYNC_SHARE * (double)part->duration_ns;
}

/*
 * On a busy machine, each of many short waits ends in the queue for a core. What the steps queued
 * beyond twice their CPU time is put down to those waits, and would go with them.
 */
static int64_t queued_after_wakeups(const struct evidence *evidence, const struct finding *finding)
{
    uint32_t like = steps_like(evidence->steps, finding_task(finding));
    int64_t queued_ns = 0;

    if (finding->waiting.wakeups < MANY_WAKEUPS)
        return 0;
    ARRAY_EACH(segment, &evidence->path->segments)
        if (segment_is_open_work(evidence, segment) && segment->start_ns >= finding->start_ns &&
            segment->start_ns < finding->end_ns &&
            steps_like(evidence->steps, segment->task) == like)
            queued_ns +=
                path_length_ns(evidence->path, segment) * (segment->cause == CAUSE_CPU ? -2 : 1);
    return worth_naming(evidence, queued_ns) ? queued_ns : 0;
}

static void gather_storage(const struct run *run, struct finding *finding)
{
    for (size_t i = 0; i < finding->tasks.count; i++) {
        const struct task *task = &run->tasks.items[finding->tasks.ids[i]];
        finding->waiting.bytes =
            known_sum(finding->waiting.bytes, known_sum(task->read_bytes, task->write_bytes));
    }
    if (finding->step_count > (int64_t)finding->tasks.count)
        finding->waiting.bytes = UNKNOWN;
    finding->waiting.call_bytes = tasks_counter_total(run, finding, METRIC_IO_CALL_BYTES) /
                                  tasks_counter_total(run, finding, METRIC_IO_CALLS);
}

static int report(const struct selection *selection, const struct path_part *part,
                  finding_array *out)
{
    const struct evidence *evidence = selection->evidence;
    struct finding finding = finding_of_part((enum finding_kind)(part->key >> 32), part);
    const struct subtrees *subtrees = evidence->subtrees;

    /* The work that went on meanwhile would still have to be done. */
    if (subtrees->work_ns && evidence->timeline->core_limit >= 1)
        finding.saving_ns = MIN(finding.saving_ns, evidence->totals->duration_ns -
                                                       (int64_t)((double)subtrees->all_work_ns /
                                                                 evidence->timeline->core_limit));
    if (!worth_advising(evidence, &finding))
        return 0;
    finding.waiting = (struct wait_evidence){
        part->wait, part->object_count, count_wakeups(selection, part->key), UNKNOWN, NAN, NO_ID,
        NO_ID};
    for (size_t i = 1; i < finding.tasks.count; i++)
        finding.waiting.has_others |= steps_like(evidence->steps, finding.tasks.ids[i]) !=
                                      steps_like(evidence->steps, finding.tasks.ids[0]);
    if (finding.kind == FINDING_SLEEP) {
        finding.waiting.probe = find_probe(evidence, &finding);
        finding.waiting.stage = find_waiting_stage(evidence, &finding);
    }
    if (finding.kind == FINDING_DISK) {
        gather_storage(evidence->run, &finding);
        finding.kind = is_much_syncing(selection, part) ? FINDING_SYNC : FINDING_DISK;
    }
    if (finding.kind == FINDING_SYNC || finding.kind == FINDING_DISK ||
        finding.kind == FINDING_NETWORK || finding.kind == FINDING_SERVICE)
        finding.waiting.queued_ns = queued_after_wakeups(evidence, &finding);
    finding.cost_ns += finding.waiting.queued_ns;
    finding.saving_ns += finding.waiting.queued_ns;
    explain_part(evidence, key_of_wait, selection, part->key);
    return findings_add(out, finding);
}

/* First the steps whose waits matter by themselves, and then what is left of each topic. */
int find_waits(const struct evidence *evidence, finding_array *out)
{
    path_part_array parts = {0};
    size_t counts[FINDING_KIND_COUNT] = {0};
    int rc = 0;

    for (int pass = 0; rc == 0 && pass < 2; pass++) {
        struct selection selection = {evidence, pass == 0};
        rc = path_add_up(evidence->path, evidence->steps, key_of_wait, &selection, &parts);
        ARRAY_EACH(part, &parts) {
            size_t before = out->count, *count = &counts[part->key >> 32];
            if (rc == 0 && (pass > 0 || *count < MOST_OF_A_TOPIC))
                rc = report(&selection, part, out);
            *count += out->count - before;
        }
    }
    ARRAY_FREE(&parts);
    return rc;
}
