/* `slow-step`: a training step that is unlike the others. */
#include "analyze/findings/rules.h"

#define SLOW_RATIO 1.25
#define STANDS_OUT 3 /* times what the steps that are not slow differ from the usual one */

static int64_t excess_ns(const struct training_loop *loop, const struct gpu_window *step)
{
    return gpu_window_ns(step) - gpu_window_ns(loop->usual_step);
}

/* The slowest step, unless slow ones are so many that they are a pattern. Or NULL. */
static const struct gpu_window *find_unlike(const struct training_loop *loop, size_t *slow_count)
{
    const struct gpu_window *slowest = loop->usual_step;
    int64_t scatter_ns = 0;

    *slow_count = 0;
    if (loop->steps.count < 3)
        return NULL;
    ARRAY_EACH(step, &loop->steps) {
        if ((double)gpu_window_ns(step) > SLOW_RATIO * (double)gpu_window_ns(loop->usual_step))
            ++*slow_count;
        else
            scatter_ns = MAX(scatter_ns, excess_ns(loop, step));
        if (gpu_window_ns(step) > gpu_window_ns(slowest))
            slowest = step;
    }
    bool is_rare = *slow_count == 1 || (*slow_count > 1 && *slow_count <= loop->steps.count / 5);

    return is_rare && excess_ns(loop, slowest) >= NS_PER_MS &&
                   excess_ns(loop, slowest) / STANDS_OUT >= scatter_ns
               ? slowest
               : NULL;
}

/* When the thread got to this time, how long the GPU still needed for what it had been given. */
static int64_t backlog_ns(const struct training *training, const struct training_loop *loop,
                          int64_t time_ns)
{
    const struct task *tasks = training->spans.run->tasks.items;
    int64_t end_ns = time_ns;

    for (size_t i = 0; loop->gpu && i < loop->gpu->work.count; i++) {
        uint32_t id = loop->gpu->work.items[i], call = training_launch(training, id);

        if (call != NO_ID && tasks[call].start_ns < time_ns)
            end_ns = MAX(end_ns, tasks[id].end_ns);
    }
    return end_ns - time_ns;
}

/* A step that only waits for the work of those before it is no longer for the GPU than they are. */
static double length_for_gpu_ns(const struct training *training, const struct training_loop *loop,
                                const struct gpu_window *step)
{
    return (double)gpu_window_ns(step) - (double)backlog_ns(training, loop, step->start_ns) +
           (double)backlog_ns(training, loop, step->end_ns);
}

/* All ranks have the slow step. It was slow by itself where they did not wait for another. */
static int64_t own_excess_ns(const struct training_loop *loop, const struct gpu_window *step)
{
    return excess_ns(loop, step) -
           (loop->gpu ? MAX(step->time.exposed_ns - loop->usual_step->time.exposed_ns, 0) : 0);
}

int find_slow_step(const struct evidence *evidence, finding_array *out)
{
    struct excess_evidence found = {0};
    struct training_step *slow = &found.excess.slow;

    ARRAY_EACH(loop, &evidence->training->loops) {
        size_t count;
        const struct gpu_window *step = find_unlike(loop, &count);

        if (step &&
            length_for_gpu_ns(evidence->training, loop, step) >
                SLOW_RATIO * length_for_gpu_ns(evidence->training, loop, loop->usual_step) &&
            (!slow->loop || own_excess_ns(loop, step) > own_excess_ns(slow->loop, slow->window)))
            found = (struct excess_evidence){{{loop, step}, {loop, loop->usual_step}}, count - 1};
    }
    if (!slow->loop)
        return 0;
    int64_t length_ns = excess_ns(slow->loop, slow->window);

    if (excess_explain(evidence->training, length_ns, &found.excess) < 0)
        return -ENOMEM;
    struct finding finding = {
        FINDING_SLOW_STEP, slow->window->start_ns, slow->window->end_ns,  length_ns,
        length_ns,         .excess = found,        .always_matters = true};

    top_tasks_offer(&finding.tasks, slow->window->task, 1);
    if (found.excess.task != NO_ID)
        top_tasks_offer(&finding.tasks, found.excess.task, 0);
    return findings_add(out, finding);
}
