/* `data-loader` in a trace that has steps but no kernels. */
#include "analyze/findings/rules.h"
#include "analyze/trace/idle.h"

#define LEAST_SHARE 0.2 /* of the steps */

struct loading {
    const struct run *run;
    struct finding finding;
};

static void add_moment(void *context, const struct gpu_moment *moment)
{
    struct loading *loading = context;
    struct finding *finding = &loading->finding;

    if (moment->cause != IDLE_LOADER)
        return;
    const struct task *loader = &loading->run->tasks.items[moment->blamed];

    finding->saving_ns = finding->cost_ns += moment->end_ns - moment->start_ns;
    if (task_duration_ns(loader) > finding->end_ns - finding->start_ns) {
        finding->start_ns = loader->start_ns;
        finding->end_ns = loader->end_ns;
        finding->tasks = (struct top_tasks){{moment->blamed}, {0}, 1};
    }
}

int find_slow_loader(const struct evidence *evidence, finding_array *out)
{
    struct finding worst = {0};

    ARRAY_EACH(loop, &evidence->training->loops) {
        struct loading loading = {evidence->run,
                                  {FINDING_SLOW_LOADER, .loop = {loop}, .always_matters = true}};

        if (!loop->gpu)
            idle_walk(evidence->training, loop, &loop->whole, add_moment, &loading);
        if (loading.finding.cost_ns > MAX(worst.cost_ns, NS_PER_MS) &&
            (double)loading.finding.cost_ns >= LEAST_SHARE * (double)gpu_window_ns(&loop->whole))
            worst = loading.finding;
    }
    return worst.cost_ns > 0 ? findings_add(out, worst) : 0;
}
