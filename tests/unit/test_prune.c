/* Lanes, pruning and the plan of charts, on random runs and on planted ones. */
#include "report/layout/lanes.h"
#include "support.h"

#include "base/clock.h"
#include "report/layout/panels.h"
#include "transform/prune/prune.h"

static const char *const names[] = {"cc", "ld", "sh", "as", "make"};

static struct run *finished(struct run *run)
{
    assert_int_equal(run_finish(run, NULL), 0);
    return run;
}

static struct task process(const char *name, uint32_t parent, int64_t start_ms, int64_t end_ms)
{
    struct task task = task_blank(TASK_PROCESS);

    task.name = name;
    task.parent = parent;
    task.start_ns = start_ms * NS_PER_MS;
    task.end_ns = end_ms * NS_PER_MS;
    task.cpu_ns = task_duration_ns(&task);
    task.flags = TASK_FINISHED;
    return task;
}

/* Few distinct times, so that ties and empty tasks are common. */
static struct run *random_run(uint64_t *seed)
{
    struct run *run = run_new();
    size_t count = random_below(seed, 300);

    for (int i = 0; i < 20; i++)
        writer_track(&run->writer, TRACK_THREAD, NO_ID, "thread", i);
    for (uint32_t id = 0; id < count; id++) {
        int64_t start_ms = (int64_t)random_below(seed, 40);
        uint32_t parent =
            id > 0 && random_below(seed, 8) ? (uint32_t)random_below(seed, id) : NO_ID;
        struct task task = process(names[random_below(seed, COUNT_OF(names))], parent, start_ms,
                                   start_ms + (int64_t)random_below(seed, 30));
        task.kind = (uint8_t)random_below(seed, TASK_KIND_COUNT);
        task.track = (uint32_t)random_below(seed, 1 + random_below(seed, 20));
        task.exit_code = (int16_t)(random_below(seed, 10) == 0);
        writer_add_task(&run->writer, &task);
    }
    return finished(run);
}

static uint32_t *sorted_tasks(const struct run *run)
{
    uint32_t *tasks = tasks_by_start(run);

    assert_int_equal(tasks_sort(run, tasks, run->tasks.count), 0);
    return tasks;
}

static bool overlap(const struct task *a, const struct task *b)
{
    return a->start_ns < b->end_ns && b->start_ns < a->end_ns;
}

static void packing_takes_the_lowest_free_lane(void **state UNUSED)
{
    for (uint64_t round = 0, seed = 1; round < 40; round++) {
        struct run *run = random_run(&seed);
        uint32_t *tasks = sorted_tasks(run), lanes[300], count;

        assert_int_equal(lanes_pack(run, tasks, run->tasks.count, lanes, &count), 0);
        for (size_t i = 0; i < run->tasks.count; i++) {
            bool taken[301] = {false};
            uint32_t lowest = 0;
            for (size_t j = 0; j < i; j++)
                taken[lanes[j]] |=
                    run->tasks.items[tasks[j]].end_ns > run->tasks.items[tasks[i]].start_ns;
            while (taken[lowest])
                lowest++;
            assert_int_equal(lanes[i], lowest);
            assert_true(lanes[i] < count);
        }
        free(tasks);
        run_free(run);
    }
}

static bool descends_from(const struct run *run, uint32_t task, uint32_t ancestor)
{
    while (task != NO_ID && task != ancestor)
        task = run->tasks.items[task].parent;
    return task == ancestor;
}

static void only_an_ancestor_overlaps_in_a_nested_lane(void **state UNUSED)
{
    for (uint64_t round = 0, seed = 2; round < 40; round++) {
        struct run *run = random_run(&seed);
        id_array order = {0}, lanes = {0};

        assert_int_equal(lanes_nest(run, &order, &lanes), 0);
        for (uint32_t inner = 0; inner < run->tasks.count; inner++) {
            for (uint32_t outer = 0; outer < inner; outer++) {
                const struct task *a = &run->tasks.items[outer], *b = &run->tasks.items[inner];
                if (a->track != b->track || lanes.items[inner] != lanes.items[outer] ||
                    !overlap(a, b))
                    continue;
                assert_true(descends_from(run, inner, outer));
                assert_true(a->start_ns <= b->start_ns && b->end_ns <= a->end_ns);
            }
        }
        ARRAY_FREE(&order);
        ARRAY_FREE(&lanes);
        run_free(run);
    }
}

static struct rows pruned(const struct run *run, struct prune_options options)
{
    uint32_t *tasks = sorted_tasks(run);
    struct rows rows;

    options.end_ns = run->outcome.end_ns;
    assert_int_equal(prune_tasks(run, tasks, run->tasks.count, &options, &rows), 0);
    free(tasks);
    return rows;
}

static void every_task_is_in_one_row(void **state UNUSED)
{
    for (uint64_t round = 0, seed = 3; round < 200; round++) {
        struct run *run = random_run(&seed);
        struct rows rows = pruned(run, (struct prune_options){.keep_all = round % 4 == 0});
        int seen[300] = {0};
        uint32_t deepest = 0;
        size_t hidden = 0;

        ARRAY_EACH(row, &rows.list) {
            assert_true(row->count > 0);
            assert_true(row->depth <= deepest);
            deepest = row->depth + 1;
            hidden += row->kind == ROW_HIDDEN ? row->count : 0;
            for (size_t i = 0; i < row->count; i++)
                seen[rows.tasks.items[row->first + i]]++;
        }
        for (size_t id = 0; id < run->tasks.count; id++)
            assert_int_equal(seen[id], 1);
        assert_int_equal(hidden, rows.hidden_count);
        if (round % 4 == 0)
            assert_int_equal(rows.hidden_count + rows.merged_count, 0);
        else
            assert_true(rows.list.count <= 120);
        rows_free(&rows);
        run_free(run);
    }
}

static const struct row *row_of(const struct rows *rows, uint32_t task)
{
    const struct row *row = rows->list.items;

    for (size_t i = 0; rows->tasks.items[i] != task; i++)
        row += i + 1 == row->first + row->count;
    return row;
}

static uint32_t add(struct run *run, struct task task)
{
    return writer_add_task(&run->writer, &task);
}

static void a_build_keeps_what_matters(void **state UNUSED)
{
    struct run *run = run_new();
    struct task waiter = process("make", NO_ID, 0, 100000);

    waiter.cpu_ns = 0;
    uint32_t make = add(run, waiter), shell = NO_ID, ordinary = NO_ID;
    for (int64_t ms = 0; ms < 100000; ms += 1000) {
        waiter = process("sh", make, ms, ms + 900);
        waiter.cpu_ns = 0;
        shell = add(run, waiter);
        ordinary = add(run, process("cc", shell, ms, ms + 900));
    }
    struct task daemon = process("daemon", make, 0, 100000), crash = process("cc", shell, 0, 1200);
    daemon.cpu_ns = daemon.flags = 0;
    crash.signal = 11;
    uint32_t idle = add(run, daemon), failed = add(run, crash);
    uint32_t slow = add(run, process("cc", shell, 0, 20000));
    uint32_t brief = add(run, process("rm", make, 5, 6)),
             pinned = add(run, process("mv", make, 7, 8));
    struct rows rows =
        pruned(finished(run), (struct prune_options){.pinned = &pinned, .pinned_count = 1});

    assert_ptr_equal(row_of(&rows, make), rows.list.items);
    assert_int_equal(row_of(&rows, ordinary)->count, 100);
    assert_int_equal(row_of(&rows, slow)->count, 1);
    assert_int_equal(row_of(&rows, failed)->count, 1);
    assert_int_equal(row_of(&rows, pinned)->kind, ROW_TASKS);
    assert_int_equal(row_of(&rows, idle)->kind, ROW_HIDDEN);
    assert_int_equal(row_of(&rows, brief)->kind, ROW_HIDDEN);
    assert_int_equal(rows.hidden_count, 2);
    rows_free(&rows);
    run_free(run);
}

static double line_at(const struct run *run, const struct panel_line *line, int64_t time_ms)
{
    struct curve curve = {0};

    assert_int_equal(panel_line_steps(run, line, &curve.points), 0);
    double value = curve_value_at(&curve, time_ms * NS_PER_MS);
    curve_free(&curve);
    return value;
}

static void add_readings(struct run *run, uint32_t track, enum metric metric, double first,
                         double last, int64_t last_ms)
{
    uint32_t series = writer_series(&run->writer, track, metric);

    writer_sample(&run->writer, series, 0, first);
    writer_sample(&run->writer, series, last_ms * NS_PER_MS, last);
}

static void disks_add_up_and_many_gpus_give_their_extremes(void **state UNUSED)
{
    struct run *run = run_new();
    uint32_t host = writer_track(&run->writer, TRACK_HOST, NO_ID, "box", UNKNOWN);
    struct panels panels;

    for (int i = 1; i <= 2; i++) {
        uint32_t disk = writer_track(&run->writer, TRACK_DISK, host, "disk", UNKNOWN);
        add_readings(run, disk, METRIC_DISK_READ, 0, 1000 * i, 2000);
        add_readings(run, disk, METRIC_DISK_BUSY, 30 * i, 0, 2000);
    }
    for (int i = 1; i <= 9; i++)
        add_readings(run, writer_track(&run->writer, TRACK_GPU, host, "card", i),
                     METRIC_GPU_UTILIZATION, 10 * i, 10 * i, i == 9 ? 1000 : 2000);
    assert_int_equal(panels_build(finished(run), &panels), 0);

    const struct panel *gpus = panels.list.items, *throughput = gpus + 1, *busy = gpus + 2;
    assert_int_equal(panels.list.count, 3);
    assert_string_equal(gpus->lines.items[0].label, "highest of 9");
    assert_near(line_at(run, &gpus->lines.items[0], 500), 90, 0);
    assert_near(line_at(run, &gpus->lines.items[0], 1500), 80, 0);
    assert_near(line_at(run, &gpus->lines.items[1], 500), 10, 0);
    assert_true(throughput->per_second);
    assert_near(line_at(run, throughput->lines.items, 500), 1500, 1e-9);
    assert_near(line_at(run, busy->lines.items, 500), 60, 0);
    panels_free(&panels);
    run_free(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packing_takes_the_lowest_free_lane),
        cmocka_unit_test(only_an_ancestor_overlaps_in_a_nested_lane),
        cmocka_unit_test(every_task_is_in_one_row),
        cmocka_unit_test(a_build_keeps_what_matters),
        cmocka_unit_test(disks_add_up_and_many_gpus_give_their_extremes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
