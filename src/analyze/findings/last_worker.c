/* `late-start` and `uneven-workers`: one of several like steps went on long after the others. */
#include "analyze/findings/stretch.h"

enum {
    MOST_LEVELS = 4, /* from a compiler up to the job that a build tool started */
    MOST_COMPARED = 4096,
};

struct peers {
    int64_t count;
    int64_t first_start_ns, first_end_ns, longest_ns;
};

/* What takes the time in a job: a shell or a driver passes for the child that lasted longest. */
static uint32_t main_step(const struct evidence *evidence, uint32_t id)
{
    const struct task *tasks = evidence->run->tasks.items;

    for (int level = 0; level < MOST_LEVELS; level++) {
        size_t count;
        const uint32_t *children = family_children(evidence->family, id, &count);
        uint32_t longest = id;
        for (size_t i = 0; count <= MOST_LEVELS * 2 && i < count; i++)
            if (task_duration_ns(&tasks[children[i]]) > task_duration_ns(&tasks[id]) / 2)
                longest = children[i];
        id = longest;
    }
    return steps_like(evidence->steps, id);
}

/* The job's siblings that did like work, and had done it by the time that it was alone. */
static struct peers peers_of(const struct evidence *evidence, uint32_t job, uint32_t like,
                             const struct finding *finding)
{
    const struct task *tasks = evidence->run->tasks.items;
    struct peers peers = {0, INT64_MAX, INT64_MAX, 0};
    size_t count;
    const uint32_t *siblings = family_children(evidence->family, tasks[job].parent, &count);

    for (size_t i = count > MOST_COMPARED ? count - MOST_COMPARED : 0; i < count; i++) {
        const struct task *peer = &tasks[siblings[i]];
        if (siblings[i] == job || peer->start_ns > finding->start_ns ||
            main_step(evidence, siblings[i]) != like)
            continue;
        /* An idle worker lives as long as its pool, so its CPU time says more. */
        int64_t work_ns = peer->end_ns >= finding->end_ns - finding->cost_ns / 2
                              ? known_or(peer->cpu_ns, 0)
                              : task_duration_ns(peer);
        peers.count++;
        peers.first_start_ns = MIN(peers.first_start_ns, peer->start_ns);
        peers.first_end_ns = MIN(peers.first_end_ns, peer->end_ns);
        peers.longest_ns = MAX(peers.longest_ns, work_ns);
    }
    return peers;
}

void explain_last_worker(const struct evidence *evidence, struct finding *finding)
{
    const struct task *tasks = evidence->run->tasks.items;
    uint32_t job = finding_task(finding), like = steps_like(evidence->steps, job);
    struct peers peers = {0};

    if (tasks[job].kind == TASK_SPAN)
        return;
    for (int level = 0; level < MOST_LEVELS && job != NO_ID; level++, job = tasks[job].parent) {
        peers = peers_of(evidence, job, like, finding);
        if (peers.count > 0)
            break;
    }
    /* A step that began only once the others had ended may well need them, as a link does. */
    int64_t margin_ns = MAX(finding->cost_ns / 20, 150 * NS_PER_MS);
    if (peers.count == 0 || tasks[job].start_ns > finding->start_ns + margin_ns ||
        task_duration_ns(&tasks[job]) < peers.longest_ns + finding->cost_ns / 2)
        return;
    int64_t delay_ns = tasks[job].start_ns - peers.first_start_ns;
    bool is_late = tasks[job].start_ns >= peers.first_end_ns - margin_ns && delay_ns > 0 &&
                   saving_is_meaningful(delay_ns, evidence->totals->duration_ns);
    finding->kind = is_late ? FINDING_LATE_START : FINDING_UNEVEN_WORKERS;
    finding->saving_ns = is_late ? MIN(finding->saving_ns, delay_ns) : finding->saving_ns;
    finding->work =
        (struct work_evidence){1, UNKNOWN, peers.count, tasks[job].parent, peers.longest_ns};
}
