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
