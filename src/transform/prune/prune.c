#include "transform/prune/parts.h"

/* A counting sort by row, which keeps the order of the tasks within each. */
static int gather(const struct pruning *pruning, const uint32_t *tasks, size_t count)
{
    struct rows *rows = pruning->rows;
    uint32_t hidden_row = (uint32_t)rows->list.count;
    size_t first = 0;

    if (!ARRAY_PUSH(&rows->list, (struct row){ROW_HIDDEN, .track = NO_ID}) ||
        !ARRAY_RESERVE(&rows->tasks, count))
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        uint32_t *row = &pruning->row_of[tasks[i]];
        *row = MIN(*row, hidden_row);
        rows->list.items[*row].count++;
    }
    ARRAY_EACH(row, &rows->list) {
        if (row->kind == ROW_TASKS && row->count > 1)
            rows->merged_count += row->count;
        row->first = first;
        first += row->count;
        row->count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        struct row *row = &rows->list.items[pruning->row_of[tasks[i]]];
        rows->tasks.items[row->first + row->count++] = tasks[i];
    }
    rows->tasks.count = count;
    rows->hidden_count = rows->list.items[hidden_row].count;
    rows->list.count -= rows->hidden_count == 0;
    return 0;
}

int prune_tasks(const struct run *run, const uint32_t *tasks, size_t count,
                const struct prune_options *options, struct rows *out)
{
    struct prune_options effective = *options;
    struct pruning pruning = {run, &effective, calloc(run->tasks.count + 1, sizeof(uint32_t)), out};

    *out = (struct rows){0};
    if (!pruning.row_of)
        return -ENOMEM;
    effective.keep_all |= count <= PRUNE_FEW_TASKS;
    for (size_t id = 0; id < run->tasks.count; id++)
        pruning.row_of[id] = ROW_NOT_OFFERED;
    for (size_t i = 0; i < count; i++)
        pruning.row_of[tasks[i]] = ROW_NONE;

    int rc = prune_tree(&pruning);
    if (rc == 0)
        rc = prune_tracks(&pruning);
    if (rc == 0)
        rc = gather(&pruning, tasks, count);
    free(pruning.row_of);
    return rc;
}

void rows_free(struct rows *rows)
{
    ARRAY_FREE(&rows->list);
    ARRAY_FREE(&rows->tasks);
}
