/* The tree's figures when a process changes before its tier has said so. /proc is a folder. */
#include <stdio.h>

#include "support.h"

#ifndef RUNCHART_POSIX
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "model/run.h"
#include "record/sampler/sampler.h"

enum {
    PARENT = 10,
    CHILD = 11
};

/* A parent of 100 MiB, and its fork. */
struct family {
    char root[32];
    struct record_options options;
    struct session session;
    struct run *run;
    struct process *parent, *child;
};

/* Replaces the file in one step, since a round may be reading it. */
PRINTF_LIKE(4, 5)
static void put(const struct family *family, pid_t pid, const char *name, const char *format, ...)
{
    char path[64], draft[64];
    va_list arguments;

    snprintf(path, sizeof(path), "%s/%d", family->root, pid);
    mkdir(path, 0700);
    snprintf(path, sizeof(path), "%s/%d/%s", family->root, pid, name);
    snprintf(draft, sizeof(draft), "%s/draft", family->root);
    FILE *file = fopen(draft, "w");
    assert_non_null(file);
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    assert_int_equal(fclose(file), 0);
    assert_int_equal(rename(draft, path), 0);
}

static void put_cpu(const struct family *family, pid_t pid, int ticks, int reaped_ticks)
{
    put(family, pid, "stat", "%d (a) S %d 0 0 0 0 64 0 0 0 0 %d 0 %d 0 0 0 1 0 5 0 0\n", pid,
        pid - 1, ticks, reaped_ticks);
}

static void put_size(const struct family *family, pid_t pid, int mib)
{
    put(family, pid, "status", "RssAnon: %d kB\nRssFile: 0 kB\n", mib * 1024);
}

static void put_share(const struct family *family, pid_t pid, int mib, int share_mib)
{
    put(family, pid, "smaps_rollup", "Rss: %d kB\nPss: %d kB\nAnonymous: %d kB\n", mib * 1024,
        share_mib * 1024, mib * 1024);
}

static int remove_entry(const char *path, const struct stat *file UNUSED, int kind UNUSED,
                        struct FTW *position UNUSED)
{
    return remove(path);
}

static int remove_folder(const char *path)
{
    return nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void remove_child(const struct family *family)
{
    char folder[64];

    snprintf(folder, sizeof(folder), "%s/%d", family->root, CHILD);
    assert_int_equal(remove_folder(folder), 0);
}

static struct process *add(struct family *family, pid_t pid, struct process *parent)
{
    struct process_start start = {pid, parent, clock_now_ns(), false, parent ? 100 * MIB : 0};
    struct process *process = tree_add(family->session.tree, &start);

    assert_non_null(process);
    process_follow(process, FOLLOW_WITH_CHILDREN);
    put_cpu(family, pid, 0, 0);
    put_size(family, pid, 100);
    put_share(family, pid, 100, 50);
    return process;
}

static int set_up(void **state)
{
    static struct family family;

    family = (struct family){.root = "/tmp/runchart-test-XXXXXX", .run = run_new()};
    assert_non_null(family.run);
    assert_non_null(mkdtemp(family.root));
    family.options.proc_root = family.root;
    family.session =
        (struct session){.options = &family.options, .out = &family.run->writer, .end_ns = UNKNOWN};
    family.session.tree_track = writer_track(family.session.out, TRACK_TREE, NO_ID, "", UNKNOWN);
    family.session.tree = tree_new(&family.session);
    assert_non_null(family.session.tree);
    family.parent = add(&family, PARENT, NULL);
    family.child = add(&family, CHILD, family.parent);
    *state = &family;
    return 0;
}

static int tear_down(void **state)
{
    struct family *family = *state;

    tree_free(family->session.tree);
    run_free(family->run);
    return remove_folder(family->root);
}

/* The parent keeps using CPU time, which is what calls for new rounds. */
static void sample_until(struct family *family, void *sampler, int64_t parent_bytes)
{
    static int ticks;
    int64_t deadline_ns = clock_now_ns() + 60 * NS_PER_S;

    do {
        assert_true(clock_now_ns() < deadline_ns);
        usleep(1000);
        put_cpu(family, PARENT, ++ticks, 0);
        sampler_source.tick(sampler, clock_now_ns());
    } while (memory_share_bytes(family->parent) != parent_bytes);
}

static void ignore_share(struct tree *tree UNUSED, struct process *process UNUSED,
                         int64_t time_ns UNUSED, int64_t bytes UNUSED)
{
}

static void await_round(const struct memory *memory)
{
    assert_true(memory->rounds.reader.busy);
    while (!memory->rounds.reader.done)
        usleep(1000);
}

static void a_child_that_is_reaped_before_its_end_is_reported_holds_nothing(void **state)
{
    struct family *family = *state;
    void *sampler = NULL;

    assert_int_equal(sampler_source.open(&family->session, &sampler, NULL), 0);
    sample_until(family, sampler, 50 * MIB);
    remove_child(family);
    put_share(family, PARENT, 100, 100);
    sample_until(family, sampler, 100 * MIB);
    sampler_source.stop(sampler);
    sampler_source.close(sampler);
    assert_int_equal(tree_peak(family->session.tree)->bytes, 100 * MIB);
}

static void a_child_that_is_reaped_before_its_end_is_reported_counts_once(void **state)
{
    struct family *family = *state;
    struct tree *tree = family->session.tree;
    struct process_end end = PROCESS_END_UNKNOWN;
    void *sampler = NULL;

    assert_int_equal(sampler_source.open(&family->session, &sampler, NULL), 0);
    sampler_source.tick(sampler, clock_now_ns());
    put_cpu(family, CHILD, 500, 0);
    sampler_source.tick(sampler, clock_now_ns());
    remove_child(family);
    put_cpu(family, PARENT, 0, 510);
    for (int i = 0; i < 2; i++) {
        sampler_source.tick(sampler, clock_now_ns());
        assert_int_equal(account_total(tree).cpu_ns, procfs_ticks_to_ns(510));
    }
    end.own.cpu_ns = procfs_ticks_to_ns(510) + 1;
    tree_end(tree, family->child, &end);
    sampler_source.stop(sampler);
    sampler_source.close(sampler);
    assert_int_equal(account_total(tree).cpu_ns, end.own.cpu_ns);
    assert_int_equal(account_attributed(tree).cpu_ns, end.own.cpu_ns);
}

/* While a process is being reaped, the kernel shows it with no parent and no threads. */
static void a_child_that_is_read_as_it_is_reaped_is_still_its_parent_s(void **state)
{
    struct family *family = *state;
    struct tree *tree = family->session.tree;
    void *sampler = NULL;

    assert_int_equal(sampler_source.open(&family->session, &sampler, NULL), 0);
    sampler_source.tick(sampler, clock_now_ns());
    put(family, CHILD, "stat", "%d (a) X 0 -1 -1 0 -1 64 0 0 0 0 0 0 0 0 0 0 0 0 5 0 0\n", CHILD);
    put(family, CHILD, "status", "Name: a\n");
    sampler_source.tick(sampler, clock_now_ns());
    tree_note_peak(tree, family->child, 101 * MIB, 0);
    sampler_source.stop(sampler);
    sampler_source.close(sampler);
    assert_int_equal(tree_peak(family->session.tree)->bytes, 101 * MIB);
}

/* As in the middle of a fork, or while a child's pages are being freed. */
static void pages_shared_with_no_known_process_count_in_full(void **state)
{
    struct family *family = *state;
    struct memory memory;

    memory_init(&memory, family->session.tree, ignore_share, clock_now_ns());
    memory_read(&memory, family->parent, &(struct proc_stat){0}, UNKNOWN);
    memory_tick(&memory, clock_now_ns());
    await_round(&memory);
    memory_tick(&memory, clock_now_ns());
    memory_flush(&memory);
    memory_free(&memory);
    assert_int_equal(memory.samples.latest_bytes, 100 * MIB);
}

static void what_is_used_while_a_tier_opens_is_not_the_run_s(void **state)
{
    struct family *family = *state;
    void *sampler = NULL;

    family->options.target = RECORD_SYSTEM;
    assert_int_equal(sampler_source.open(&family->session, &sampler, NULL), 0);
    put_cpu(family, PARENT, 20, 30);
    sampler_source.tick(sampler, clock_now_ns());
    put_cpu(family, PARENT, 21, 30);
    sampler_source.tick(sampler, clock_now_ns());
    sampler_source.stop(sampler);
    sampler_source.close(sampler);
    assert_int_equal(account_total(family->session.tree).cpu_ns, procfs_ticks_to_ns(1));
}

static void read_sizes_then_exec(struct family *family, struct memory *memory)
{
    memory_init(memory, family->session.tree, ignore_share, clock_now_ns());
    memory_read(memory, family->parent, &(struct proc_stat){0}, UNKNOWN);
    memory_read(memory, family->child, &(struct proc_stat){0}, UNKNOWN);
    put_size(family, CHILD, 1);
    put_share(family, CHILD, 1, 1);
}

static void an_exec_after_the_sizes_were_read_adds_nothing(void **state)
{
    struct family *family = *state;
    struct memory memory;
    int64_t tick_ns = clock_now_ns();

    read_sizes_then_exec(family, &memory);
    put_share(family, PARENT, 100, 100);
    memory_tick(&memory, tick_ns);
    await_round(&memory);
    memory_tick(&memory, tick_ns);

    memory_read(&memory, family->child, &(struct proc_stat){0}, UNKNOWN);
    memory_tick(&memory, clock_now_ns());
    memory_flush(&memory);
    memory_free(&memory);
    assert_int_equal(tree_peak(family->session.tree)->bytes, 101 * MIB);
}

/* The CPU clock of a process that has just woken may lag, so that the sampler passes it over. */
static void an_exec_that_no_sample_saw_neither_adds_nor_takes_away(void **state)
{
    struct family *family = *state;
    struct memory memory;

    read_sizes_then_exec(family, &memory);
    memory_tick(&memory, clock_now_ns());
    await_round(&memory);
    memory_tick(&memory, clock_now_ns());
    memory_flush(&memory);
    memory_free(&memory);
    assert_in_range(memory.samples.latest_bytes, 100 * MIB, 101 * MIB);
}

static void a_parent_keeps_its_pages_while_its_child_execs(void **state)
{
    struct family *family = *state;
    void *sampler = NULL;

    assert_int_equal(sampler_source.open(&family->session, &sampler, NULL), 0);
    sample_until(family, sampler, 50 * MIB);
    put_size(family, CHILD, 1);
    sampler_source.tick(sampler, clock_now_ns());
    sampler_source.stop(sampler);
    sampler_source.close(sampler);

    const struct run_series *memory =
        run_series(family->run, family->session.tree_track, METRIC_MEMORY);
    struct readings_cursor cursor = readings_begin(&memory->readings);
    struct point last = {0};
    while (readings_next(&cursor, &last))
        continue;
    assert_near(last.value, 100 * MIB, MIB);
}

#define FAMILY_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAMILY_TEST(a_child_that_is_reaped_before_its_end_is_reported_holds_nothing),
        FAMILY_TEST(a_child_that_is_reaped_before_its_end_is_reported_counts_once),
        FAMILY_TEST(a_child_that_is_read_as_it_is_reaped_is_still_its_parent_s),
        FAMILY_TEST(pages_shared_with_no_known_process_count_in_full),
        FAMILY_TEST(an_exec_that_no_sample_saw_neither_adds_nor_takes_away),
        FAMILY_TEST(a_parent_keeps_its_pages_while_its_child_execs),
        FAMILY_TEST(what_is_used_while_a_tier_opens_is_not_the_run_s),
        FAMILY_TEST(an_exec_after_the_sizes_were_read_adds_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
    puts("skipped: the plain POSIX build has no sampler");
    return 0;
}
#endif
