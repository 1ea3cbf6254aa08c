/*
 * `straggler` and `communication` in traces. A collective lasts until its last rank has joined, so
 * the rank that the others wait for spends least time in them. That needs no common clock.
 */
#include "analyze/findings/rules.h"
#include "base/text.h"

#define LEAST_WAIT_SHARE 0.05  /* of the steps */
#define LEAST_WAITING_PART 0.3 /* of the others' communication */
#define LEAST_EXPOSED_SHARE 0.1

struct member {
    const struct training_loop *loop;
    int64_t count;                /* of collectives */
    int64_t total_ns, exposed_ns; /* in them */
    interval_array cpu_collectives;
};

typedef ARRAY(struct member) member_array;

static bool lies_in(const struct task *task, const struct gpu_window *window)
{
    return task->start_ns >= window->start_ns && task->start_ns < window->end_ns;
}

static struct member member_with_gpu(const struct run *run, const struct training_loop *loop)
{
    struct member member = {loop, 0, loop->whole.time.communication_ns,
                            loop->whole.time.exposed_ns};

    for (size_t i = 0; member.total_ns > 0 && i < loop->gpu->work.count; i++) {
        const struct task *kernel = &run->tasks.items[loop->gpu->work.items[i]];

        member.count += lies_in(kernel, &loop->whole) && kernel_communicates(kernel);
    }
    return member;
}

/* Without GPUs, PyTorch's collectives are spans on Gloo's own threads. */
static bool add_cpu_collectives(const struct training *training, member_array *members)
{
    const struct run *run = training->spans.run;
    struct map by_process = {0};
    bool fits = true;

    for (size_t i = 0; i < members->count; i++)
        if (!members->items[i].loop->gpu)
            fits &=
                map_put(&by_process, run->tracks.items[members->items[i].loop->thread].parent, i);
    for (size_t i = 0; fits && by_process.count > 0 && i < training->spans.ids.count; i++) {
        const struct task *span = &run->tasks.items[training->spans.ids.items[i]];
        const uint64_t *index = text_starts_with(span->name, "gloo:")
                                    ? map_find(&by_process, run->tracks.items[span->track].parent)
                                    : NULL;

        if (index && lies_in(span, &members->items[*index].loop->whole))
            fits = ARRAY_PUSH(&members->items[*index].cpu_collectives,
                              (struct interval){span->start_ns, span->end_ns, 1});
    }
    ARRAY_EACH(member, members) {
        if (member->loop->gpu)
            continue;
        member->count = (int64_t)member->cpu_collectives.count;
        member->total_ns = member->exposed_ns = intervals_unite(&member->cpu_collectives);
        ARRAY_FREE(&member->cpu_collectives);
    }
    map_free(&by_process);
    return fits;
}

static int by_total(const void *a, const void *b)
{
    const struct member *left = a, *right = b;

    return left->total_ns != right->total_ns ? COMPARE(left->total_ns, right->total_ns)
                                             : COMPARE(left->loop, right->loop);
}

/* Those that communicate, by their time in it. */
static bool list_members(const struct training *training, member_array *members)
{
    size_t kept = 0;

    ARRAY_EACH(loop, &training->loops)
        if (!ARRAY_PUSH(members, loop->gpu ? member_with_gpu(training->spans.run, loop)
                                           : (struct member){loop}))
            return false;
    if (!add_cpu_collectives(training, members))
        return false;
    ARRAY_EACH(member, members)
        if (member->count > 0)
            members->items[kept++] = *member;
    members->count = kept;
    ARRAY_SORT(members, by_total);
    return true;
}

/* The stages of a pipeline, and traces of other steps, have other collectives to wait in. */
static bool are_alike(const struct member *a, const struct member *b)
{
    return a->loop->steps.count == b->loop->steps.count &&
           llabs(a->count - b->count) <= MAX(a->count, b->count) / 10;
}

static int report_late_rank(const struct evidence *evidence, const member_array *members,
                            finding_array *out)
{
    const struct member *late = members->items, *usual = &members->items[members->count / 2];
    const struct gpu_window *whole = &late->loop->whole;
    int64_t wait_ns = MIN(usual->total_ns - late->total_ns, usual->exposed_ns - late->exposed_ns);
    struct finding finding = {FINDING_LATE_RANK,
                              whole->start_ns,
                              whole->end_ns,
                              wait_ns,
                              wait_ns,
                              .excess = {{{late->loop, whole}, {usual->loop, &usual->loop->whole}}},
                              .always_matters = true};

    if (!are_alike(late, usual) || wait_ns < NS_PER_MS ||
        (double)wait_ns < LEAST_WAIT_SHARE * (double)gpu_window_ns(whole) ||
        (double)wait_ns < LEAST_WAITING_PART * (double)usual->total_ns)
        return 0;
    ARRAY_EACH(member, members)
        finding.excess.other_count += member->total_ns - late->total_ns >= wait_ns / 2;
    if (excess_explain(evidence->training, wait_ns, &finding.excess.excess) < 0)
        return -ENOMEM;
    if (finding.excess.excess.task != NO_ID)
        top_tasks_offer(&finding.tasks, finding.excess.excess.task, 0);
    return findings_add(out, finding);
}

/* On the rank that waits least for others, what is left is the exchange itself. */
static int report_exposed(const struct run *run, const member_array *members, finding_array *out)
{
    const struct training_loop *loop = members->items[0].loop;
    int64_t exposed_ns = members->items[0].exposed_ns;
    struct finding finding = {
        FINDING_COMMUNICATION, loop->whole.start_ns,  loop->whole.end_ns, exposed_ns, exposed_ns,
        .loop = {loop},        .always_matters = true};

    if (!loop->gpu || exposed_ns < NS_PER_MS ||
        (double)exposed_ns < LEAST_EXPOSED_SHARE * (double)gpu_window_ns(&loop->whole))
        return 0;
    finding.loop.other_count = members->count - 1;
    ARRAY_EACH(id, &loop->gpu->work)
        if (lies_in(&run->tasks.items[*id], &loop->whole) &&
            kernel_communicates(&run->tasks.items[*id]))
            top_tasks_offer(&finding.tasks, *id, task_duration_ns(&run->tasks.items[*id]));
    return findings_add(out, finding);
}

int find_communication(const struct evidence *evidence, finding_array *out)
{
    member_array members = {0};
    int rc = list_members(evidence->training, &members) ? 0 : -ENOMEM;

    if (rc == 0 && members.count > 1)
        rc = report_late_rank(evidence, &members, out);
    if (rc == 0 && members.count > 0)
        rc = report_exposed(evidence->run, &members, out);
    ARRAY_FREE(&members);
    return rc;
}
