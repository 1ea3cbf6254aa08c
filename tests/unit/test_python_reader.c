/* The reader of Python's stacks, on a real interpreter whose memory arrives garbled. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/run.h"
#include "record/python/asyncio.h"
#include "record/python/interpreter.h"
#include "record/python/line_table.h"
#include "record/python/pace.h"
#include "support.h"

static const char program[] = "import asyncio, os\n"
                              "async def nap(): await asyncio.sleep(600)\n"
                              "async def main():\n"
                              "    asyncio.get_running_loop().call_later(0.01, os.write, 1, b'x')\n"
                              "    await asyncio.gather(nap(), nap())\n"
                              "asyncio.run(main())\n";

static uint64_t seed = 1, garbled_one_in;

static ssize_t copy_garbled(const struct remote *remote, const struct range *ranges, size_t count,
                            void *out)
{
    ssize_t size = remote_copy_process(remote, ranges, count, out);
    unsigned char *bytes = out;

    if (size < WORD_BYTES || garbled_one_in == 0 || random_below(&seed, garbled_one_in) != 0)
        return size;
    size_t at = random_below(&seed, (uint64_t)size / WORD_BYTES) * WORD_BYTES;
    const uint64_t words[] = {0,
                              UINT64_MAX,
                              INT64_MAX,
                              ranges[0].address,
                              random_next(&seed),
                              word_at(bytes, (int32_t)at) ^ UINT64_C(1) << random_below(&seed, 24)};
    memcpy(bytes + at, &words[random_below(&seed, COUNT_OF(words))], WORD_BYTES);
    return size;
}

static pid_t start_python(void)
{
    int ends[2];
    char byte;

    assert_int_equal(pipe(ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execl("/usr/bin/python3", "/usr/bin/python3", "-c", program, NULL);
        _exit(127);
    }
    close(ends[1]);
    ssize_t size = read(ends[0], &byte, 1);
    close(ends[0]);
    return size == 1 ? pid : -1;
}

/* Returns how many tasks were found asleep. */
static size_t read_once(struct reader *reader)
{
    python_thread_array threads = {0};
    struct python_stack stack = {0};
    struct asyncio asyncio = {0};
    size_t count = 0;

    python_threads_read(reader, &threads);
    if (threads.count > 0 && stack_read(reader, &threads.items[0], &stack))
        count = asyncio_read(&asyncio, reader, &stack, true).count;
    code_forget_all(reader);
    stack_free(&stack);
    ARRAY_FREE(&threads);
    return count;
}

static void garbled_memory_is_survived(void **state UNUSED)
{
    static struct reader_shared shared = {{copy_garbled}, {PTHREAD_MUTEX_INITIALIZER}};
    struct interpreter_files files = {0};
    struct interpreter_name name;
    struct reader reader = {&shared};
    size_t whole = 0;

    if ((shared.remote.pid = start_python()) < 0)
        skip(); /* there is no /usr/bin/python3 */
    struct run *run = run_new();
    shared.output.writer = &run->writer;
    enum interpreter_verdict verdict = interpreter_find(&files, &reader, &name);
    for (int i = 0; verdict == INTERPRETER_READABLE && i < 1000 && read_once(&reader) != 2; i++)
        usleep(10000);
    for (int i = 0; verdict == INTERPRETER_READABLE && i < 1500; i++) {
        garbled_one_in = 2 + (uint64_t)i % 100;
        whole += read_once(&reader) == 2;
    }
    garbled_one_in = 0;
    size_t afterwards = verdict == INTERPRETER_READABLE ? read_once(&reader) : 0;
    kill(shared.remote.pid, SIGKILL);
    waitpid(shared.remote.pid, NULL, 0);
    interpreter_files_free(&files);
    reader_shared_free(&shared);
    run_free(run);
    assert_int_equal(verdict, INTERPRETER_READABLE);
    assert_in_range(whole, 1, 1499);
    assert_int_equal(afterwards, 2);
}

static void any_line_table_covers_its_code_in_order(void **state UNUSED)
{
    line_table table = {0};
    unsigned char bytes[64];

    for (int i = 0; i < 3000; i++) {
        size_t size = random_below(&seed, sizeof(bytes));

        for (size_t at = 0; at < size; at++)
            bytes[at] = (unsigned char)random_next(&seed);
        assert_true(line_table_decode(9 + i % 3, bytes, size, i % 2 ? INT32_MAX : 1, &table));
        assert_true(table.count > 0);
        for (size_t at = 1; at < table.count; at++) {
            assert_true(table.items[at].line >= 0);
            assert_ptr_equal(line_table_find(&table, table.items[at - 1].end_byte),
                             &table.items[at]);
        }
    }
    ARRAY_FREE(&table);
}

static void source_loses_its_literals_and_keeps_its_lines(void **state UNUSED)
{
    static const char *const cases[][2] = {
        {"get('a#b', \"c\\\"d\")  # e'\nf('')", "get('…', \"…\")  \nf('')"},
        {"x = '''a\n'b'\n''' + y", "x = '''…\n\n''' + y"},
        {"'never closed\nz", "'…\nz"},
        {"'\\", "'…"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};

        source_text_strip(&out, cases[i][0], false);
        assert_string_equal(buffer_text(&out), cases[i][1]);
        buffer_free(&out);
    }
}

static double core_share(int64_t cost_ns, size_t busy, double *rate_hz)
{
    struct python_pace pace = {0};
    int64_t now_ns = 0;

    while (now_ns < INT64_C(60000000000))
        now_ns += python_pace_advance(&pace, now_ns, cost_ns, busy);
    *rate_hz = python_pace_rate_hz(&pace);
    return (double)(cost_ns * pace.rounds) / (double)now_ns;
}

static void the_rate_falls_to_keep_the_budget(void **state UNUSED)
{
    double rate_hz;

    assert_near(core_share(50000, 1, &rate_hz), 0.005, 1e-4);
    assert_near(rate_hz, 100, 0.01);
    assert_near(core_share(400000, 1, &rate_hz), 0.008, 0.001);
    assert_near(core_share(8000000, 200, &rate_hz), 0.04, 0.002);
    assert_near(rate_hz, 5, 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(garbled_memory_is_survived),
        cmocka_unit_test(any_line_table_covers_its_code_in_order),
        cmocka_unit_test(source_loses_its_literals_and_keeps_its_lines),
        cmocka_unit_test(the_rate_falls_to_keep_the_budget),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
