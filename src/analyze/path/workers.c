#include "analyze/path/workers.h"

enum {
    MOST_CELLS = 8192
};

/* How much a wait counts, beside computing all the time. */
#define WAIT_WEIGHT 0.85
#define GUESSED_WAIT_WEIGHT 0.3
#define SLEEP_WEIGHT 0.2

static double weight_of(const struct slice *slice)
{
    double load = MIN(slice_load(slice), 1), rest = 0;

    if (slice->is_seen && wait_is_external(slice->wait))
        rest = slice->wait->kind == WAIT_TIMER     ? SLEEP_WEIGHT
               : slice->wait->flags & WAIT_GUESSED ? GUESSED_WAIT_WEIGHT
                                                   : WAIT_WEIGHT;
    return load + (1 - load) * rest;
}

static void offer(struct worker *worker, uint32_t task, double part)
{
    worker->total_part += (float)part;
    if (part > worker->part) {
        worker->task = task;
        worker->part = (float)part;
    }
}

/* A task's parts of one cell, which several slices may add to. */
struct share {
    size_t cell;
    double any, lasting;
};

static void offer_share(struct workers *workers, const struct task *task, uint32_t id,
                        struct share share)
{
    offer(&workers->cells[share.cell].any, id, share.any);
    if ((task->flags & TASK_FINISHED) && !task->signal)
        offer(&workers->cells[share.cell].lasting, id, share.lasting);
}

static void add_task(struct workers *workers, const struct task *task, uint32_t id,
                     const slice_array *slices)
{
    struct share share = {0};

    ARRAY_EACH(slice, slices) {
        double weight = weight_of(slice), load = MIN(slice_load(slice), 1);
        size_t last = workers_index(workers, slice->end_ns);
        for (size_t i = workers_index(workers, slice->start_ns); weight > 0.01 && i <= last; i++) {
            int64_t start_ns = workers->start_ns + (int64_t)i * workers->cell_ns;
            int64_t overlap_ns =
                MIN(slice->end_ns, start_ns + workers->cell_ns) - MAX(slice->start_ns, start_ns);
            double part = (double)MAX(overlap_ns, 0) / (double)workers->cell_ns;
            if (i != share.cell) {
                offer_share(workers, task, id, share);
                share = (struct share){i};
            }
            share.any += part * weight;
            share.lasting += part * (weight >= WAIT_WEIGHT ? weight : load);
        }
    }
    offer_share(workers, task, id, share);
}

int workers_build(const struct run *run, struct workers *out)
{
    int64_t length_ns = run->outcome.end_ns - run->outcome.start_ns;
    struct activity_reader reader = {0};
    int rc = 0;

    out->start_ns = run->outcome.start_ns;
    out->cell_ns = MAX(run_interval_ns(run), length_ns / MOST_CELLS + 1);
    out->count = (size_t)(length_ns / out->cell_ns) + 1;
    out->cells = malloc(out->count * sizeof(*out->cells));
    if (!out->cells)
        return -ENOMEM;
    for (size_t i = 0; i < out->count; i++)
        out->cells[i] = (struct workers_cell){{NO_ID}, {NO_ID}};
    for (uint32_t id = 0; rc == 0 && id < run->tasks.count; id++) {
        if (run->tasks.items[id].kind != TASK_PROCESS)
            continue;
        rc = activity_read(&reader, run, id);
        add_task(out, &run->tasks.items[id], id, &reader.slices);
    }
    activity_reader_free(&reader);
    return rc;
}
