/* `lock-queue`: the threads of a process on the path took turns at one mutex. */
#include "analyze/findings/rules.h"

#define LEAST_WAITING_THREADS 0.4

enum {
    LEAST_TURNS = 3 /* fewer are a lock that was held for long, and no queue */
};

static bool key_of_task(const struct path_segment *segment, const void *context, uint64_t *key)
{
    *key = segment->task;
    return segment->task != NO_ID && segment_is_open(context, segment);
}

/* Finds the mutex that the task's threads waited for longest, and the span of those waits. */
static int find_busiest_lock(const struct run *run, struct finding *finding, int64_t *waited_ns)
{
    size_t count;
    const struct thread_wait *waits = run_task_waits(run, finding_task(finding), &count);
    struct map sums = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        if (waits[i].kind != WAIT_THREAD_LOCK)
            continue;
        uint64_t *sum_ns = map_ensure(&sums, map_pointer_key(waits[i].on), 0);
        ok = sum_ns != NULL;
        if (ok &&
            (int64_t)(*sum_ns += (uint64_t)(waits[i].end_ns - waits[i].start_ns)) > *waited_ns) {
            *waited_ns = (int64_t)*sum_ns;
            finding->lock_queue.wait = &waits[i];
        }
    }
    map_free(&sums);
    finding->start_ns = finding->end_ns = UNKNOWN;
    for (size_t i = 0; finding->lock_queue.wait && i < count; i++) {
        if (waits[i].kind == WAIT_THREAD_LOCK && waits[i].on == finding->lock_queue.wait->on) {
            finding->start_ns = known_or(finding->start_ns, waits[i].start_ns);
            finding->end_ns = MAX(finding->end_ns, waits[i].end_ns);
            finding->lock_queue.turns += 1 + known_or(waits[i].wakeups, 0);
        }
    }
    return ok ? 0 : -ENOMEM;
}

static int check_task(const struct evidence *evidence, const struct path_part *part,
                      finding_array *out)
{
    struct finding finding = finding_of_part(FINDING_LOCK_QUEUE, part);
    struct lock_queue_evidence *queue = &finding.lock_queue;
    int64_t waited_ns = 0;

    finding_put_first(&finding, (uint32_t)part->key);
    int rc = find_busiest_lock(evidence->run, &finding, &waited_ns);
    if (rc < 0 || !queue->wait)
        return rc;
    double span_ns = (double)MAX(finding.end_ns - finding.start_ns, 1);
    finding.cost_ns = MIN(finding.cost_ns, (int64_t)span_ns);
    queue->waiting_threads = (double)waited_ns / span_ns;
    queue->cores =
        task_cpu_between(evidence->run, (uint32_t)part->key, finding.start_ns, finding.end_ns) /
        span_ns;
    /* Threads that spin or thrash on the lock may fill the cores, and all of that is waste too. */
    double threads = 1 + queue->waiting_threads;
    finding.saving_ns = (int64_t)((double)finding.cost_ns * (1 - 1 / threads));
    if (queue->waiting_threads < LEAST_WAITING_THREADS || queue->turns < LEAST_TURNS ||
        !worth_advising(evidence, &finding))
        return 0;
    explain_between(evidence, finding.start_ns, finding.end_ns);
    return findings_add(out, finding);
}

int find_lock_queues(const struct evidence *evidence, finding_array *out)
{
    path_part_array parts = {0};
    bool has_any = false;

    ARRAY_EACH(wait, &evidence->run->waits)
        has_any |= wait->kind == WAIT_THREAD_LOCK;
    int rc =
        has_any ? path_add_up(evidence->path, evidence->steps, key_of_task, evidence, &parts) : 0;
    for (size_t i = 0; rc == 0 && i < MIN(parts.count, TOP_COUNT); i++)
        rc = check_task(evidence, &parts.items[i], out);
    ARRAY_FREE(&parts);
    return rc;
}
