#include "analyze/moment/moment.h"

#include "base/clock.h"
#include "model/phase_spans.h"

#define RATE_WINDOW_NS NS_PER_S

static int to_row_id(const void *id, const void *row)
{
    return COMPARE(*(const uint32_t *)id, ((const struct row *)row)->id);
}

struct row *moment_row(const struct moment *moment, uint32_t task)
{
    return moment->rows.count == 0 ? NULL
                                   : bsearch(&task, moment->rows.items, moment->rows.count,
                                             sizeof(struct row), to_row_id);
}

static struct row row_of(const struct moment *moment, uint32_t id, struct level_window window)
{
    const struct history *history = moment->history;
    const struct run *run = history->run;
    struct row row = {id, &run->tasks.items[id]};

    row.total = row.own = levels_of_task(run, id, window);
    row.wait = history_wait_at(history, id, moment->time_ns - RATE_WINDOW_NS, moment->time_ns);
    row.python = history_python_at(history, id, row.wait, moment->time_ns);
    if (!row.wait) {
        double state = level_at(run, run_task_track(run, id), METRIC_STATE, moment->time_ns);
        row.state = (char)(state >= 'A' && state <= 'z' ? state : 0);
        row.core_wait = level_of_core_wait(run, id, window);
    }
    for (uint32_t above = row.task->parent; above != NO_ID && !row.parent;
         above = run->tasks.items[above].parent)
        row.parent = moment_row(moment, above);
    return row;
}

/* From the last to the first, so that siblings end up in order and totals are whole when used. */
static void link_rows(struct moment *moment)
{
    for (size_t i = moment->rows.count; i-- > 0;) {
        struct row *row = &moment->rows.items[i], *parent = row->parent;
        struct row **first = parent ? &parent->first_child : &moment->first_root;

        row->next_sibling = *first;
        *first = row;
        if (parent) {
            levels_add(&parent->total, row->total);
            parent->descendant_count += row->descendant_count + 1;
        }
    }
}

static bool take_phases(struct moment *moment)
{
    struct map by_sequence = {0};
    id_array marks = {0};
    bool ok = history_phases_at(moment->history, moment->time_ns, &marks) &&
              ARRAY_RESERVE(&moment->phases, marks.count);

    moment->phases.count = 0;
    for (size_t i = 0; ok && i < marks.count; i++) {
        const struct mark *mark = &moment->history->run->marks.items[marks.items[i]];
        const uint64_t *index =
            map_find(&by_sequence, phase_sequence_key(mark, mark->outer_sequence));
        struct current_phase *outer = mark->is_nested && index && *index < moment->phases.count
                                          ? &moment->phases.items[*index]
                                          : NULL;

        if (outer)
            outer->has_inner = true;
        ok = ARRAY_PUSH(&moment->phases, ((struct current_phase){mark, outer})) &&
             map_put(&by_sequence, phase_sequence_key(mark, mark->sequence), i);
    }
    map_free(&by_sequence);
    ARRAY_FREE(&marks);
    return ok;
}

bool moment_take(struct moment *moment, const struct history *history, int64_t time_ns)
{
    struct level_window window = level_window_before(history, time_ns, RATE_WINDOW_NS);
    id_array tasks = {0};

    moment->history = history;
    moment->time_ns = time_ns;
    moment->levels = levels_of_run(history, window);
    moment->rows.count = 0;
    moment->first_root = NULL;
    bool ok = take_phases(moment) && history_tasks_at(history, time_ns, &tasks) &&
              ARRAY_RESERVE(&moment->rows, tasks.count);

    for (size_t i = 0; ok && i < tasks.count; i++) {
        struct row row = row_of(moment, tasks.items[i], window);
        moment->rows.items[moment->rows.count++] = row;
    }
    link_rows(moment);
    ARRAY_FREE(&tasks);
    return ok;
}

void moment_free(struct moment *moment)
{
    ARRAY_FREE(&moment->rows);
    ARRAY_FREE(&moment->phases);
}

int64_t moment_waited_ns(const struct moment *moment, const struct row *row)
{
    const struct thread_wait *wait = row->wait;

    if (!wait || (!(wait->flags & WAIT_OPEN) && wait->end_ns < moment->time_ns))
        return UNKNOWN;
    return moment->time_ns - wait->start_ns;
}

const struct row *moment_awaited(const struct moment *moment, const struct row *row)
{
    const struct row *other = row->wait ? moment_row(moment, row->wait->other_task) : NULL;
    bool has_one_child = row->first_child && !row->first_child->next_sibling;

    if (!other && row->wait && row->wait->kind == WAIT_CHILD && has_one_child)
        return row->first_child;
    return other;
}

const struct python_line *moment_python_line(const struct moment *moment, const struct row *row)
{
    const struct run *run = moment->history->run;
    const struct stack *stacks = run->python_stacks.items;

    if (!row->python)
        return NULL;
    for (uint32_t id = row->python->stack; id != NO_ID; id = stacks[id].caller)
        if (!(run->python_lines.items[stacks[id].frame].flags & PYTHON_LINE_LIBRARY))
            return &run->python_lines.items[stacks[id].frame];
    return &run->python_lines.items[stacks[row->python->stack].frame];
}
