/* The sentences on what kept a traced GPU waiting. */
#include <string.h>

#include "report/wording/sentences.h"
#include "report/wording/training.h"

static const char *blamed_name(const struct summary *summary, const struct finding *finding)
{
    return finding->tasks.count > 0 ? summary->run->tasks.items[finding_task(finding)].name : "";
}

static void begin(struct buffer *text, const struct summary *summary, const struct finding *finding)
{
    say_loop(text, summary, finding->loop.loop);
    buffer_puts(text, " was idle for ");
    say_share_of_loop(text, finding->loop.loop, finding->cost_ns);
}

static void end(struct buffer *text, const struct finding *finding)
{
    size_t count = finding->loop.other_count;

    buffer_putc(text, '.');
    if (count > 0)
        buffer_printf(text, " So %s %zu other GPU%s.", count == 1 ? "was" : "were", count,
                      count == 1 ? "" : "s");
}

void word_traced_loader(struct buffer *text, struct buffer *advice, const struct summary *summary,
                        const struct finding *finding)
{
    const char *name = blamed_name(summary, finding);

    if (finding->loop.loop->gpu) {
        begin(text, summary, finding);
        buffer_puts(text, ", waiting");
    } else {
        buffer_puts(text, "The loop of ");
        say_loop(text, summary, finding->loop.loop);
        buffer_puts(text, " waited ");
        say_share_of_loop(text, finding->loop.loop, finding->cost_ns);
    }
    buffer_printf(text, " for the data loader in `%s`", name);
    end(text, finding);
    if (strstr(name, "SingleProcess"))
        buffer_puts(advice, "Give the `DataLoader` workers with `num_workers`, so that it prepares "
                            "the next batch while the model computes.");
    else if (strstr(name, "MultiProcessing"))
        buffer_puts(advice, "Raise the `DataLoader`'s `num_workers`, or make its dataset quicker "
                            "to read and decode.");
    else
        buffer_puts(advice, "Load the next batches in workers (`num_workers`) while the model "
                            "computes, or make the loading quicker.");
}

void word_gpu_sync(struct buffer *text, struct buffer *advice, const struct summary *summary,
                   const struct finding *finding)
{
    const char *name = blamed_name(summary, finding);

    begin(text, summary, finding);
    buffer_printf(text, " after %s synchronizing call%s that let its queue run empty, %sin `%s`",
                  units_count(finding->loop.count).text, finding->loop.count == 1 ? "" : "s",
                  finding->loop.task_ns < finding->cost_ns ? "mainly " : "", name);
    if (finding->loop.call != NO_ID && finding->loop.call != finding_task(finding))
        buffer_printf(text, " (`%s`)", summary->run->tasks.items[finding->loop.call].name);
    end(text, finding);
    buffer_puts(advice, strcmp(name, "aten::item") == 0
                            ? "Keep such values on the GPU, and call `.item()` only every so many "
                              "steps, so that the CPU can queue work ahead."
                            : "Remove that synchronization or make it rarer, so that the CPU can "
                              "queue work ahead.");
}

void word_gpu_copy(struct buffer *text, struct buffer *advice, const struct summary *summary,
                   const struct finding *finding)
{
    const char *name = blamed_name(summary, finding);
    uint32_t call = training_launch(&summary->training, finding_task(finding));

    begin(text, summary, finding);
    buffer_printf(text, ", waiting for a copy, %s`%s`",
                  finding->loop.task_ns < finding->cost_ns ? "mainly " : "", name);
    if (call != NO_ID)
        buffer_printf(
            text, " from `%s`",
            summary->run->tasks.items[span_outer_operator(&summary->training.spans, call)].name);
    end(text, finding);
    buffer_puts(advice, strstr(name, "Pageable")
                            ? "Copy from pinned memory (`pin_memory=True`) with "
                              "`non_blocking=True`, on a stream of its own, or copy less."
                            : "Copy on a stream of its own while the GPU computes, or copy less.");
}

void word_tiny_kernels(struct buffer *text, struct buffer *advice, const struct summary *summary,
                       const struct finding *finding)
{
    const struct loop_evidence *tiny = &finding->loop;

    begin(text, summary, finding);
    buffer_printf(
        text, " between %s tiny kernels, which ran for %s on average and took %s each to launch",
        units_count(tiny->count).text, units_duration(tiny->kernel_ns).text,
        units_duration(tiny->kernel_ns + finding->cost_ns / MAX(tiny->count, 1)).text);
    end(text, finding);
    buffer_puts(advice, "Launch fewer and larger kernels: raise the batch size, fuse them with "
                        "`torch.compile`, or replay them as a CUDA graph.");
}

void word_cuda_call(struct buffer *text, struct buffer *advice, const struct summary *summary,
                    const struct finding *finding)
{
    begin(text, summary, finding);
    buffer_printf(text, " during long calls of its driver, %s of it in `%s`",
                  units_duration(finding->loop.task_ns).text, blamed_name(summary, finding));
    end(text, finding);
    buffer_puts(advice, "Allocate memory once and reuse it; if these are the first calls, which "
                        "load libraries, warm up before profiling.");
}

void word_cpu_bound(struct buffer *text, struct buffer *advice, const struct summary *summary,
                    const struct finding *finding)
{
    begin(text, summary, finding);
    if (finding->tasks.count > 0) {
        buffer_printf(text, " while the CPU worked, %.0f%% of it during `%s`",
                      100 * (double)finding->loop.task_ns / (double)MAX(finding->cost_ns, 1),
                      blamed_name(summary, finding));
        buffer_puts(advice,
                    "Speed that up, move it to the GPU, or overlap it with the GPU's work.");
    } else {
        buffer_puts(text, ", and no one span of the CPU explains that");
        buffer_puts(advice, "Mark the parts of the loop with `record_function` or NVTX ranges, to "
                            "see what the CPU does between the kernels.");
    }
    end(text, finding);
}
