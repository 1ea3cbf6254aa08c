/* `top-kernels`: which operators launched the kernels that take most of a GPU's time. */
#include "analyze/findings/rules.h"

int find_top_kernels(const struct evidence *evidence, finding_array *out)
{
    const struct training_loop *busiest = NULL;

    ARRAY_EACH(loop, &evidence->training->loops)
        if (loop->gpu && (!busiest || loop->gpu->time.compute_ns > busiest->gpu->time.compute_ns))
            busiest = loop;
    const struct kernel_total *top = busiest ? gpu_top_compute_kernel(busiest->gpu, NULL) : NULL;

    if (!top || !top->operator_name || busiest->gpu->top_kernel_count < 2)
        return 0;
    int64_t total_ns = MIN(top->total_ns, busiest->gpu->busy_ns);
    struct finding finding = {
        FINDING_TOP_KERNELS, busiest->whole.start_ns, busiest->whole.end_ns, total_ns, total_ns,
        .loop = {busiest},   .ranks_last = true};

    ARRAY_EACH(id, &busiest->gpu->work)
        if (evidence->run->tasks.items[*id].name == top->name)
            top_tasks_offer(&finding.tasks, *id,
                            task_duration_ns(&evidence->run->tasks.items[*id]));
    return findings_add(out, finding);
}
