/* Properties of `top`'s view, on seeded runs. tests/cli/test_top.py has it in a terminal. */
#include <string.h>

#include "base/text.h"
#include "report/live/chains.h"
#include "report/live/keys.h"
#include "sketch.h"

enum {
    PROCESSES = 600,
    DURATION_S = 100,
};

static void add_wait(struct sketch *sketch, uint32_t task, enum wait_kind kind, uint32_t other)
{
    const struct task *about = &sketch->run->tasks.items[task];
    struct thread_wait wait = wait_blank(kind);

    wait.start_ns = about->start_ns;
    wait.end_ns = about->end_ns;
    wait.task = task;
    wait.other_task = other;
    wait.on = kind == WAIT_FILE_LOCK ? "/db" : NULL;
    wait.flags = WAIT_OF_PROCESS;
    writer_wait(sketch->writer, &wait);
}

static struct sketch random_run(uint64_t *seed)
{
    static const char *const commands[] = {"cc -c src/a/b.c", "sh -c \033[2J\a\n\xff\xc2\x9b",
                                           "日本語の名前 引数がとても長い/ファイル.c", "x / // a/"};
    struct sketch sketch = sketch_begin(DURATION_S);

    sketch_process(&sketch, NO_ID, "make", 0, DURATION_S, 0);
    for (uint32_t id = 1; id < PROCESSES; id++) {
        double start_s = (double)random_below(seed, DURATION_S);
        double end_s = fmin(start_s + (double)random_below(seed, 20), DURATION_S);

        sketch_process(&sketch, (uint32_t)random_below(seed, id),
                       commands[random_below(seed, COUNT_OF(commands))], start_s, end_s, 0);
        add_wait(&sketch, id, (enum wait_kind)random_below(seed, WAIT_KIND_COUNT),
                 (uint32_t)random_below(seed, id + 1));
    }
    SKETCH_LEVELS(&sketch, sketch.tree, METRIC_CPU_TIME, {3, 50}, {0.01, DURATION_S});
    sketch_finish(&sketch);
    return sketch;
}

static void a_moment_has_exactly_the_tasks_under_way(void **state UNUSED)
{
    uint64_t seed = 1;
    struct sketch sketch = random_run(&seed);
    struct history history = {sketch.run};
    struct moment moment = {0};

    assert_true(history_update(&history));
    for (int64_t time_ns = 0; time_ns <= SECONDS(DURATION_S); time_ns += SECONDS(0.5)) {
        assert_true(moment_take(&moment, &history, time_ns));
        for (uint32_t id = 0; id < PROCESSES; id++) {
            const struct task *task = &sketch.run->tasks.items[id];
            const struct row *row = moment_row(&moment, id);

            assert_int_equal(row != NULL, task->start_ns <= time_ns && time_ns < task->end_ns);
            assert_true(!row || id == 0 || row->wait->task == id);
        }
        if (moment.first_root)
            assert_int_equal(moment.first_root->descendant_count + 1, moment.rows.count);
    }
    moment_free(&moment);
    history_free(&history);
    sketch_free(&sketch);
}

static void assert_fits_and_is_inert(const struct screen *screen)
{
    size_t line = 0, column = 0;

    ARRAY_EACH(piece, &screen->pieces) {
        struct buffer plain = {0};

        assert_true(piece->line > line || (piece->line == line && piece->column >= column));
        line = piece->line;
        column = piece->column + piece->width;
        assert_true(line < screen->height);
        assert_in_range(column, 0, screen->width);
        text_append_plain(&plain, piece_text(screen, piece));
        assert_string_equal(buffer_text(&plain), piece_text(screen, piece));
        buffer_free(&plain);
    }
}

static void any_keys_at_any_size_give_a_frame_that_fits(void **state UNUSED)
{
    static const char letters[] = "jkgG \n-+stcmw/<>pf?\033\033c\xe6";
    uint64_t seed = 2;
    struct sketch sketch = random_run(&seed);
    struct watched_run watched = {"run", {sketch.run}, RUN_ENDED};
    struct view view = view_of(&watched);
    struct screen screen = {0};

    assert_true(history_update(&watched.history));
    assert_int_equal(live_findings_append(&watched.findings.notes, sketch.run, NULL), 0);
    for (int round = 0; round < 1500; round++) {
        int special = PRESS_UP + (int)random_below(&seed, PRESS_BACKSPACE - PRESS_UP + 1);
        int letter = (unsigned char)letters[random_below(&seed, strlen(letters))];

        assert_true(view_press(&view, round % 3 ? letter : special));
        screen.width = 1 + random_below(&seed, 160);
        screen.height = 1 + random_below(&seed, 40);
        assert_int_equal(view_draw(&view, &screen), 0);
        assert_fits_and_is_inert(&screen);
    }
    screen_free(&screen);
    view_free(&view);
    buffer_free(&watched.findings.notes);
    history_free(&watched.history);
    sketch_free(&sketch);
}

static void assert_first_chain(struct sketch *sketch, uint32_t task, const char *ending)
{
    struct history history = {sketch->run};
    struct moment moment = {0};
    struct buffer text = {0};

    sketch_finish(sketch);
    assert_true(history_update(&history) && moment_take(&moment, &history, SECONDS(5)));
    if (task == NO_ID)
        chains_append(&text, &moment, 1);
    else
        chain_append(&text, &moment, moment_row(&moment, task));
    if (!text_ends_with(buffer_text(&text), ending))
        fail_msg("it says: %s", buffer_text(&text));
    buffer_free(&text);
    moment_free(&moment);
    history_free(&history);
    sketch_free(sketch);
}

static void a_deadlock_is_named(void **state UNUSED)
{
    struct sketch sketch = sketch_begin(10);
    uint32_t first = sketch_process(&sketch, NO_ID, "first", 0, 10, 0);
    uint32_t second = sketch_process(&sketch, first, "second", 0, 10, 0);

    add_wait(&sketch, first, WAIT_FILE_LOCK, second);
    add_wait(&sketch, second, WAIT_FILE_LOCK, first);
    assert_first_chain(&sketch, NO_ID, "They wait for each other.");
}

static void a_process_waits_for_a_core_only_if_it_mostly_has_none(void **state UNUSED)
{
    for (int is_starved = 0; is_starved <= 1; is_starved++) {
        struct sketch sketch = sketch_begin(10);
        uint32_t task = sketch_process(&sketch, NO_ID, "cc1", 0, 10, 0);
        uint32_t track = sketch_track_of(&sketch, task);

        SKETCH_LEVELS(&sketch, track, METRIC_CPU_TIME, {is_starved ? 0.2 : 0.7, 10});
        SKETCH_LEVELS(&sketch, track, METRIC_CPU_WAIT, {is_starved ? 0.8 : 0.3, 10});
        assert_first_chain(&sketch, task, is_starved ? "waits for a core." : "is running.");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_moment_has_exactly_the_tasks_under_way),
        cmocka_unit_test(any_keys_at_any_size_give_a_frame_that_fits),
        cmocka_unit_test(a_deadlock_is_named),
        cmocka_unit_test(a_process_waits_for_a_core_only_if_it_mostly_has_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
