#include "analyze/figures/gpu_time.h"

#include "base/text.h"

/* The union of some of the work, as far as it has been added to the windows. */
struct coverage {
    int64_t until_ns;
    size_t window; /* the first that ends after that */
};

enum covered {
    COVERED_COMPUTE,
    COVERED_COMMUNICATION,
    COVERED_KERNELS,
    COVERED_COPIES,
    COVERED_ALL,
    COVERED_COUNT,
};

struct splitting {
    struct gpu_window *windows;
    size_t count;
    struct coverage coverages[COVERED_COUNT];
};

bool kernel_name_communicates(const char *name)
{
    name += text_starts_with(name, "void ") ? 5 : 0;
    return text_starts_with(name, "nccl") || text_starts_with(name, "rccl") ||
           text_starts_with(name, "msccl");
}

static void add_length(struct gpu_time *time, enum covered covered, int64_t length_ns)
{
    if (covered == COVERED_COMPUTE) {
        time->compute_ns += length_ns;
        time->exposed_ns -= length_ns;
    } else if (covered == COVERED_COMMUNICATION) {
        time->communication_ns += length_ns;
    } else if (covered == COVERED_KERNELS) {
        time->exposed_ns += length_ns;
    } else if (covered == COVERED_COPIES) {
        time->copy_ns += length_ns;
    } else {
        time->idle_ns -= length_ns;
    }
}

static void cover(struct splitting *splitting, enum covered covered, const struct task *task)
{
    struct coverage *coverage = &splitting->coverages[covered];
    int64_t from_ns = MAX(task->start_ns, coverage->until_ns);

    if (task->end_ns <= from_ns)
        return;
    coverage->until_ns = task->end_ns;
    for (; coverage->window < splitting->count; coverage->window++) {
        struct gpu_window *window = &splitting->windows[coverage->window];
        int64_t length_ns = MIN(task->end_ns, window->end_ns) - MAX(from_ns, window->start_ns);

        add_length(&window->time, covered, MAX(length_ns, 0));
        if (window->end_ns > task->end_ns)
            break;
    }
}

void gpu_time_split(const struct run *run, const id_array *work, struct gpu_window *windows,
                    size_t count)
{
    struct splitting splitting = {windows, count};

    for (size_t i = 0; i < COVERED_COUNT; i++)
        splitting.coverages[i].until_ns = INT64_MIN;
    for (size_t i = 0; i < count; i++)
        windows[i].time = (struct gpu_time){.idle_ns = gpu_window_ns(&windows[i])};
    ARRAY_EACH(id, work) {
        const struct task *task = &run->tasks.items[*id];

        if (task->flags & TASK_NOT_WORK)
            continue;
        cover(&splitting, COVERED_ALL, task);
        cover(&splitting, task->kind == TASK_GPU_COPY ? COVERED_COPIES : COVERED_KERNELS, task);
        if (task->kind == TASK_GPU_KERNEL)
            cover(&splitting, kernel_communicates(task) ? COVERED_COMMUNICATION : COVERED_COMPUTE,
                  task);
    }
}
