#include "sketch.h"

/* Each pair is a command and its label. With `as_peers`, all ran in one run. */
static void check(const char *const (*cases)[2], size_t count, bool as_peers)
{
    struct sketch sketch = sketch_begin(1);
    struct buffer label = {0};

    for (size_t i = 0; i < count; i++)
        sketch_process(&sketch, NO_ID, cases[i][0], 0, 1, 1);
    const struct labels *labels = sketch_summarize(&sketch)->labels;
    for (uint32_t id = 0; id < count; id++) {
        buffer_clear(&label);
        if (as_peers)
            labels_append(labels, &label, id);
        else
            task_label(&label, &sketch.run->tasks.items[id]);
        assert_string_equal(buffer_text(&label), cases[id][1]);
    }
    buffer_free(&label);
    sketch_free(&sketch);
}

static void a_label_has_the_argument_that_says_most(void **state UNUSED)
{
    static const char *const cases[][2] = {
        {"/usr/lib/gcc/cc1 -quiet -I include -imultiarch x86_64-linux-gnu -MD obj/parser.d -MT "
         "parser.o src/parser.c -dumpbase parser.c -O2 -o /tmp/ccA1b2C3.s",
         "cc1 src/parser.c"},
        {"cc -o parser.o -c /home/me/project/src/parser.c", "cc src/parser.c"},
        {"cc -c ../../src/parser.c", "cc src/parser.c"},
        {"as --64 -o obj/parser.o /tmp/ccA1b2C3.s", "as -o obj/parser.o"},
        {"as --64 -o /tmp/ccXy12ab.o /tmp/ccA1b2C3.s", "as"},
        {"ld -plugin /usr/lib/liblto_plugin.so -m elf_x86_64 -o app crt1.o a.o", "ld -o app"},
        {"ld -o app /tmp/main-0a1b2c.o", "ld -o app"},
        {"rustc --crate-name clap --edition=2018 /registry/clap/src/lib.rs", "rustc clap"},
        {"ar qc libapp.a main.o util.o", "ar qc libapp.a"},
        {"python3.12 -u train.py --config big.py", "python3.12 train.py"},
        {"python3 -m pytest tests/test_a.py", "python3 -m pytest"},
        {"bash\t-eo\tpipefail\t-c\tmake test", "bash -c make test"},
        {"bash\t--norc\t-e\t-o\tpipefail\tstep.sh", "bash step.sh"},
        {"python3\t-W\tignore\t-X\tdev\ttrain.py", "python3 train.py"},
        {"sh\t-c\tsleep 1;\n  true", "sh -c sleep 1; true"},
        {"sh\t-c\tcd /build/lib && /usr/bin/cc -DNDEBUG -I include -o x.o -c /src/lib/x.c",
         "sh -c … lib/x.c"},
        {"git -c color.ui=never status --short", "git status"},
        {"sh\t-c\tdd if=/dev/zero of=zeros count=3000; tar cf - src | xz -9",
         "sh -c dd if=/dev/zero of=zeros count=3…"},
        {"make -f other.mk", "make -f other.mk"},
        {"release.sh ./release.sh beta", "release.sh beta"},
        {"sleep 2", "sleep 2"},
        {"make -j8", "make"},
        {"make -j 8 all", "make all"},
        {"true", "true"},
    };

    check(cases, COUNT_OF(cases), false);
}

static void runs_of_one_program_are_told_apart(void **state UNUSED)
{
    static const char *const cases[][2] = {
        {"python train.py --epochs 2 --fold 1", "python train.py --fold 1"},
        {"python train.py --epochs 2 --fold 2", "python train.py --fold 2"},
        {"cc1 /src/a/lib/util.c", "cc1 /src/a/lib/util.c"},
        {"cc1 /src/b/lib/util.c", "cc1 /src/b/lib/util.c"},
        {"cc1 main.c -o /tmp/ccAAAAAA.s", "cc1 main.c"},
        {"cc1 main.c -o /tmp/ccBBBBBB.s", "cc1 main.c"},
        {"worker --shard=0", "worker --shard=0"},
        {"worker --shard=1", "worker --shard=1"},
        {"gzip -9 a.tar", "gzip a.tar"},
        {"gzip -9 a.tar", "gzip a.tar"},
    };

    check(cases, COUNT_OF(cases), true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_label_has_the_argument_that_says_most),
        cmocka_unit_test(runs_of_one_program_are_told_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
