/* Reading a part of a file: a window through the index, or what has been appended since. */
#include "support.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "same_runs.h"
#include "store/index.h"
#include "transform/crop.h"

#define ORIGIN_NS (7777 * NS_PER_S)
#define TICK_NS (100 * NS_PER_MS)

enum {
    SLOTS = 5,
    PADDING_BYTES = 3000
};

struct process {
    struct task task;
    uint32_t id, cpu, rss;
    double cpu_ns;
    uint64_t rarity; /* it has a reading at one tick in that many */
};

struct recorder {
    struct run_writer *out;
    uint64_t seed;
    uint32_t tree, cpu, memory, rare;
    double cpu_ns;
    struct process slots[SLOTS];
    char padding[PADDING_BYTES];
};

static bool chance(struct recorder *recorder, uint64_t one_in)
{
    return random_below(&recorder->seed, one_in) == 0;
}

static void start_process(struct recorder *recorder, struct process *process, int64_t now_ns)
{
    static const uint64_t rarities[] = {1, 3, 400, 3000};
    struct run_writer *out = recorder->out;

    *process = (struct process){task_blank(TASK_PROCESS)};
    process->rarity = rarities[random_below(&recorder->seed, COUNT_OF(rarities))];
    process->task.name = "worker";
    process->task.start_ns = now_ns;
    process->task.track = recorder->tree;
    process->id = writer_add_task(out, &process->task);
    uint32_t track =
        writer_add_track(out, &(struct track){TRACK_PROCESS, recorder->tree, process->id});
    process->cpu = writer_series(out, track, METRIC_CPU_TIME);
    process->rss = writer_series(out, track, METRIC_RSS);
}

static void note_wait_and_stack(struct recorder *recorder, uint32_t task, int64_t now_ns)
{
    struct run_writer *out = recorder->out;
    struct thread_wait wait = wait_blank(WAIT_TIMER);
    uint32_t line = writer_python_line(out, &(struct python_line){"a.py", "f", .number = task});

    wait.task = task;
    wait.start_ns = now_ns - (int64_t)random_below(&recorder->seed, 300) * TICK_NS;
    wait.end_ns = now_ns;
    writer_wait(out, &wait);
    writer_python_sample(out,
                         &(struct python_sample){wait.start_ns, now_ns, NS_PER_MS, .task = task,
                                                 writer_python_stack(out, NO_ID, line)});
}

static void sample_process(struct recorder *recorder, struct process *process, int64_t now_ns)
{
    struct run_writer *out = recorder->out;

    if (chance(recorder, process->rarity)) {
        process->cpu_ns += (double)random_below(&recorder->seed, TICK_NS);
        writer_sample(out, process->cpu, now_ns, process->cpu_ns);
        writer_sample(out, process->rss, now_ns, (double)random_below(&recorder->seed, 999) * 4096);
    }
    if (chance(recorder, 200))
        note_wait_and_stack(recorder, process->id, now_ns);
    if (chance(recorder, 1500)) {
        process->task.end_ns = now_ns;
        process->task.cpu_ns = (int64_t)process->cpu_ns;
        process->task.flags = TASK_FINISHED;
        writer_update_task(out, process->id, &process->task);
        start_process(recorder, process, now_ns);
    }
}

/* Bytes that make the file long: in stack samples, or for a while in tasks, which no digest holds.
 */
static void pad(struct recorder *recorder, int64_t now_ns, bool as_task)
{
    struct run_writer *out = recorder->out;
    struct task task = task_blank(TASK_SPAN);
    uint32_t stack = writer_stack(out, NO_ID, writer_frame(out, "main", NULL));

    task.name = recorder->padding;
    task.start_ns = task.end_ns = now_ns;
    if (as_task)
        writer_add_task(out, &task);
    else
        writer_stack_sample(out, &(struct stack_sample){now_ns, 1, 1, stack,
                                                        writer_event(out, "cpu", NULL), NO_ID,
                                                        recorder->padding});
}

static void tick(struct recorder *recorder, int64_t now_ns)
{
    struct run_writer *out = recorder->out;
    struct outcome outcome = outcome_blank();

    recorder->cpu_ns += (double)random_below(&recorder->seed, TICK_NS);
    writer_sample(out, recorder->cpu, now_ns, recorder->cpu_ns);
    writer_sample(out, recorder->memory, now_ns, chance(recorder, 50) ? NAN : recorder->cpu_ns / 8);
    /* Readings that are late, and that share a time. */
    for (int64_t late_ns = chance(recorder, 700) ? now_ns - 900 * TICK_NS : UNKNOWN;
         known(late_ns) && !chance(recorder, 3);)
        writer_sample(out, recorder->rare, late_ns, (double)random_below(&recorder->seed, 100));
    for (size_t i = 0; i < SLOTS; i++)
        sample_process(recorder, &recorder->slots[i], now_ns);
    if (chance(recorder, 300))
        writer_mark(out, &(struct mark){random_below(&recorder->seed, MARK_KIND_COUNT), now_ns,
                                        recorder->tree, "step"});
    if (chance(recorder, 2000))
        writer_gap(out, &(struct gap){NO_ID, now_ns - 50 * TICK_NS, now_ns, 3, "lost"});
    outcome.start_ns = ORIGIN_NS;
    outcome.end_ns = now_ns;
    outcome.cpu_ns = (int64_t)recorder->cpu_ns;
    writer_outcome(out, &outcome);
}

static struct buffer recorded(uint64_t seed, int64_t ticks)
{
    FILE *file = tmpfile();
    struct buffer bytes = {0};
    struct store *store = NULL;

    assert_int_equal(store_create(fileno(file), "test", STORE_BATCH, &store, NULL), 0);
    struct recorder recorder = {store_writer(store), seed};

    memset(recorder.padding, 'x', PADDING_BYTES - 1);
    recorder.tree = writer_track(recorder.out, TRACK_TREE, NO_ID, "tree", UNKNOWN);
    recorder.cpu = writer_series(recorder.out, recorder.tree, METRIC_CPU_TIME);
    recorder.memory = writer_series(recorder.out, recorder.tree, METRIC_MEMORY);
    recorder.rare = writer_series(recorder.out, recorder.tree, METRIC_THREADS);
    for (size_t i = 0; i < SLOTS; i++)
        start_process(&recorder, &recorder.slots[i], ORIGIN_NS);
    for (int64_t i = 0; i < ticks; i++) {
        tick(&recorder, ORIGIN_NS + i * TICK_NS);
        pad(&recorder, ORIGIN_NS + i * TICK_NS, i > ticks / 2 && i < ticks / 2 + 100);
    }
    assert_int_equal(store_close(store, NULL), 0);
    assert_int_equal(file_reread_all(fileno(file), &bytes), 0);
    fclose(file);
    return bytes;
}

/* A file with a name, to be removed. */
struct named_file {
    char path[32];
    int fd;
};

static struct named_file file_with(const char *bytes, size_t size)
{
    struct named_file file = {"/tmp/runchart-test-XXXXXX"};

    file.fd = mkstemp(file.path);
    assert_int_equal(file_write_all(file.fd, bytes, size), 0);
    return file;
}

static void file_remove(struct named_file *file)
{
    close(file->fd);
    unlink(file->path);
}

static struct run *whole(const struct named_file *file)
{
    struct run *run = NULL;

    assert_int_equal(store_load(file->path, &run, NULL), 0);
    return run;
}

/* NULL if the file has no index. */
static struct run *windowed(const struct named_file *file, struct store_window window)
{
    struct run *run = run_new();
    int rc = store_read_window(file->fd, window, (struct byte_source){0}, &run->writer, NULL);

    if (rc == STORE_NO_INDEX) {
        assert_int_equal(run->tracks.count, 0);
        run_free(run);
        return NULL;
    }
    assert_int_equal(rc, 0);
    assert_int_equal(run_finish(run, NULL), 0);
    return run;
}

static void assert_window_is_crop(const struct named_file *file, struct store_window window)
{
    struct run *part = windowed(file, window), *all = whole(file);

    assert_non_null(part);
    int rc = run_crop(all, window.from_ns, window.to_ns, NULL);
    assert_int_equal(run_crop(part, window.from_ns, window.to_ns, NULL), rc);
    if (rc == 0)
        assert_same_content(part, all);
    run_free(part);
    run_free(all);
}

static int64_t any_edge(uint64_t *seed, int64_t ticks)
{
    int64_t time_ns = ((int64_t)random_below(seed, (uint64_t)ticks + 200) - 100) * TICK_NS;

    return random_below(seed, 2) ? time_ns : time_ns + TICK_NS / 3;
}

static void a_window_gives_what_cropping_the_whole_does(void **state UNUSED)
{
    const int64_t ticks = 5000;

    for (uint64_t seed = 1; seed <= 4; seed++) {
        struct buffer bytes = recorded(seed, ticks);
        struct named_file file = file_with(bytes.data, bytes.size);
        uint64_t dice = seed;

        for (int round = 0; round < 12; round++) {
            int64_t from_ns = any_edge(&dice, ticks);
            int64_t to_ns = from_ns + ((int64_t)1 << random_below(&dice, 11)) * TICK_NS;

            assert_window_is_crop(&file, (struct store_window){round == 0 ? UNKNOWN : from_ns,
                                                               round == 1 ? UNKNOWN : to_ns});
        }
        file_remove(&file);
        buffer_free(&bytes);
    }
}

static void a_short_window_reads_little(void **state UNUSED)
{
    struct buffer bytes = recorded(5, 12000);
    struct named_file file = file_with(bytes.data, bytes.size);
    struct run *run = windowed(&file, (struct store_window){200 * NS_PER_S, 201 * NS_PER_S});

    assert_in_range(run->series.items[0].readings.count, 10, 12000 / 3);
    run_free(run);
    file_remove(&file);
    buffer_free(&bytes);
}

static void without_a_whole_index_nothing_is_read(void **state UNUSED)
{
    struct buffer bytes = recorded(6, 2500), brief = recorded(6, 100);
    struct named_file files[] = {file_with(brief.data, brief.size),
                                 file_with(bytes.data, bytes.size - 1),
                                 file_with(bytes.data, bytes.size - FRAME_HEADER_BYTES),
                                 {.fd = -1}};

    bytes.data[bytes.size - FRAME_HEADER_BYTES - 9] ^= 1;
    files[3] = file_with(bytes.data, bytes.size);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct run *run = whole(&files[i]);

        assert_null(windowed(&files[i], (struct store_window){NS_PER_S, 2 * NS_PER_S}));
        assert_int_equal(run->series.items[0].readings.count, i == 0 ? 100 : 2500);
        run_free(run);
        file_remove(&files[i]);
    }
    buffer_free(&bytes);
    buffer_free(&brief);
}

static void damage_inside_the_window_is_reported(void **state UNUSED)
{
    struct buffer bytes = recorded(7, 2500);

    bytes.data[bytes.size / 8] ^= 1;
    struct named_file file = file_with(bytes.data, bytes.size);
    struct store_window window = {NS_PER_S, 200 * NS_PER_S};
    struct run *run = windowed(&file, window);

    assert_non_null(strstr(run->warnings.items[0], "damaged"));
    assert_window_is_crop(&file, window);
    run_free(run);
    file_remove(&file);
    buffer_free(&bytes);
}

/* Appends the first `size` bytes in portions that end anywhere, and follows them. */
static void follow_in_portions(const struct buffer *bytes, size_t size, uint64_t seed)
{
    struct named_file file = file_with("", 0);
    struct store_follower *follower = NULL;
    struct run *followed = run_new(), *loaded = NULL;

    assert_int_equal(store_follow(file.path, &followed->writer, &follower, NULL), 0);
    for (size_t at = 0, portion = 0; at < size; at += portion) {
        portion = at < 40 ? 5 : random_below(&seed, (size_t)1 << random_below(&seed, 14));
        portion = MIN(portion, size - at);
        assert_false(store_follower_has_ended(follower));
        assert_int_equal(file_write_all(file.fd, bytes->data + at, portion), 0);
        assert_int_equal(store_follower_update(follower, NULL), portion > 0);
    }
    assert_int_equal(store_follower_has_ended(follower), size == bytes->size);
    assert_int_equal(run_finish(followed, NULL), 0);
    assert_int_equal(store_load(file.path, &loaded, NULL), 0);
    /* A file that is read at once is also told that it has no end. */
    loaded->warnings.count -= size < bytes->size;
    assert_same_content(followed, loaded);
    store_follower_close(follower);
    run_free(followed);
    run_free(loaded);
    file_remove(&file);
}

static void a_follower_has_what_a_new_reader_would(void **state UNUSED)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        struct buffer bytes = recorded(seed, 2000);

        for (size_t sixths = 2; sixths <= 6; sixths++)
            follow_in_portions(&bytes, bytes.size * sixths / 6, seed + sixths);
        buffer_free(&bytes);
    }
}

static void a_follower_gets_past_damage(void **state UNUSED)
{
    struct buffer bytes = recorded(4, 2000);

    bytes.data[bytes.size / 2] ^= 1;
    follow_in_portions(&bytes, bytes.size, 4);
    /* The first frame now seems to reach beyond the end of the file. */
    bytes.data[FILE_HEADER_BYTES + FRAME_SIZE_AT + 2] = 0x40;
    follow_in_portions(&bytes, bytes.size, 5);
    buffer_free(&bytes);
}

static void a_follower_refuses_a_file_that_was_replaced(void **state UNUSED)
{
    struct buffer bytes = recorded(1, 300);
    struct named_file file = file_with(bytes.data, bytes.size / 2);
    struct store_follower *follower = NULL;
    struct run *run = run_new();
    struct error err;

    assert_int_equal(store_follow(file.path, &run->writer, &follower, NULL), 0);
    assert_int_equal(store_follower_update(follower, NULL), 1);
    assert_int_equal(ftruncate(file.fd, 0), 0);
    assert_int_equal(store_follower_update(follower, &err), -ESTALE);
    assert_non_null(strstr(err.message, file.path));
    store_follower_close(follower);
    run_free(run);
    file_remove(&file);
    buffer_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_gives_what_cropping_the_whole_does),
        cmocka_unit_test(a_short_window_reads_little),
        cmocka_unit_test(without_a_whole_index_nothing_is_read),
        cmocka_unit_test(damage_inside_the_window_is_reported),
        cmocka_unit_test(a_follower_has_what_a_new_reader_would),
        cmocka_unit_test(a_follower_gets_past_damage),
        cmocka_unit_test(a_follower_refuses_a_file_that_was_replaced),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
