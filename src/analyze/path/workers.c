#include "analyze/path/workers.h"

#include "base/workers.h"

enum {
    MOST_CELLS = 8192,
    LEAST_BATCH_TASKS = 200,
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

/* In whichever order two come, the later task must exceed the earlier one's rounded part. */
static void add_worker(struct worker *sum, struct worker other)
{
    bool is_later = other.task > sum->task || sum->part == 0;

    sum->total_part += other.total_part;
    if (is_later ? other.part > (float)sum->part : sum->part <= (float)other.part) {
        sum->task = other.task;
        sum->part = other.part;
    }
}

static void add_cell(struct workers_cell *sum, struct workers_cell other)
{
    add_worker(&sum->any, other.any);
    add_worker(&sum->lasting, other.lasting);
}

/*
 * Some of the tasks, which one thread adds up in a binary tree: node n holds for all cells under
 * nodes 2n and 2n + 1, and the cells are the second half. So a long slice costs only a few nodes.
 */
struct batch {
    const struct run *run;
    const struct workers_cells *workers;
    size_t first_task, end_task;
    struct workers_cell *nodes;
    int rc;
};

/* A task's parts of one cell, which several slices may add to. */
struct share {
    size_t cell;
    double any, lasting;
};

/* The share holds for `count` cells from its own. */
static void offer_share(struct batch *batch, uint32_t id, struct share share, size_t count)
{
    const struct task *task = &batch->run->tasks.items[id];
    double lasting = (task->flags & TASK_FINISHED) && !task->signal ? share.lasting : 0;
    struct workers_cell cell = {{id, (float)share.any, share.any}, {id, (float)lasting, lasting}};

    for (size_t low = batch->workers->count + share.cell, high = low + count; low < high;
         low /= 2, high /= 2) {
        if (low % 2)
            add_cell(&batch->nodes[low++], cell);
        if (high % 2)
            add_cell(&batch->nodes[--high], cell);
    }
}

static void add_task(struct batch *batch, uint32_t id, const slice_array *slices)
{
    const struct workers_cells *workers = batch->workers;
    struct share share = {0};

    ARRAY_EACH(slice, slices) {
        double weight = weight_of(slice);
        double lasting = weight >= WAIT_WEIGHT ? weight : MIN(slice_load(slice), 1);
        size_t first = workers_index(workers, slice->start_ns);
        size_t last = workers_index(workers, slice->end_ns);

        if (!(weight > 0.01))
            continue;
        if (last > first + 1)
            offer_share(batch, id, (struct share){first + 1, weight, lasting}, last - first - 1);
        for (size_t i = first; i <= last; i = MAX(i + 1, last)) {
            int64_t start_ns = workers->start_ns + (int64_t)i * workers->cell_ns;
            int64_t overlap_ns =
                MIN(slice->end_ns, start_ns + workers->cell_ns) - MAX(slice->start_ns, start_ns);
            double part = (double)MAX(overlap_ns, 0) / (double)workers->cell_ns;
            if (i != share.cell) {
                offer_share(batch, id, share, 1);
                share = (struct share){i};
            }
            share.any += part * weight;
            share.lasting += part * lasting;
        }
    }
    offer_share(batch, id, share, 1);
}

static void add_batch(void *context)
{
    struct batch *batch = context;
    size_t node_count = 2 * batch->workers->count;
    struct activity_reader reader = {0};

    batch->nodes = calloc(node_count, sizeof(*batch->nodes));
    int rc = batch->nodes ? 0 : -ENOMEM;

    for (uint32_t id = (uint32_t)batch->first_task; rc == 0 && id < batch->end_task; id++) {
        if (batch->run->tasks.items[id].kind != TASK_PROCESS)
            continue;
        rc = activity_read(&reader, batch->run, id);
        add_task(batch, id, &reader.slices);
    }
    for (size_t node = 2; rc == 0 && node < node_count; node++)
        add_cell(&batch->nodes[node], batch->nodes[node / 2]);
    activity_reader_free(&reader);
    batch->rc = rc;
}

int workers_build(const struct run *run, struct workers_cells *out)
{
    int64_t length_ns = run->outcome.end_ns - run->outcome.start_ns;
    /* It does not depend on the machine, so that neither does the rounding of the sums. */
    size_t count = CLAMP(run->tasks.count / LEAST_BATCH_TASKS, 1, WORKERS_MOST);
    struct batch batches[WORKERS_MOST];
    struct work works[WORKERS_MOST];
    int rc = 0;

    out->start_ns = run->outcome.start_ns;
    out->cell_ns = MAX(run_interval_ns(run), length_ns / MOST_CELLS + 1);
    out->count = (size_t)(length_ns / out->cell_ns) + 1;
    out->cells = malloc(out->count * sizeof(*out->cells));
    if (!out->cells)
        return -ENOMEM;
    for (size_t i = 0; i < out->count; i++)
        out->cells[i] = (struct workers_cell){{NO_ID}, {NO_ID}};
    for (size_t i = 0; i < count; i++) {
        batches[i] = (struct batch){run, out, run->tasks.count * i / count,
                                    run->tasks.count * (i + 1) / count};
        works[i] = (struct work){add_batch, &batches[i]};
    }
    workers_run_all(works, count);
    for (struct batch *batch = batches; batch < batches + count; batch++) {
        rc = MIN(rc, batch->rc);
        for (size_t i = 0; rc == 0 && i < out->count; i++)
            add_cell(&out->cells[i], batch->nodes[out->count + i]);
        free(batch->nodes);
    }
    return rc;
}
