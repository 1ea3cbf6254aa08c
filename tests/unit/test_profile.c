/* Profiles' sums and address spaces, against plain recounts of random data. */
#include "support.h"

#include <stdio.h>
#include <string.h>

#include "analyze/figures/profile.h"
#include "symbols/unwind.h"

enum {
    FRAMES = 6,
    TASKS = 3
};

/* Task 1 is the child of task 0, and task 2 stands alone. */
static struct run *random_run(uint64_t *seed)
{
    static const char *const names[FRAMES] = {"f", "b", "d", "a", "e", "c"};
    static const char *const programs[] = {"cc", "ld", NULL};
    struct run *run = run_new();
    struct run_writer *out = &run->writer;

    for (uint32_t id = 0; id < TASKS; id++) {
        struct task task = task_blank(TASK_PROCESS);
        task.start_ns = 0;
        task.end_ns = 100;
        task.parent = id == 1 ? 0 : NO_ID;
        writer_add_task(out, &task);
    }
    for (int i = 0; i < FRAMES; i++)
        writer_frame(out, names[i], NULL);
    writer_event(out, "first", NULL);
    writer_event(out, "second", NULL);
    for (int i = 0; i < 200; i++) {
        uint32_t stack = NO_ID;
        for (uint64_t depth = 1 + random_below(seed, 7); depth > 0; depth--)
            stack = writer_stack(out, stack, (uint32_t)random_below(seed, FRAMES));
        struct stack_sample sample = {.count = 1, .stack = stack};
        sample.time_ns = i % 10 ? (int64_t)random_below(seed, 100) : UNKNOWN;
        sample.weight = 1 + (int64_t)random_below(seed, 9);
        sample.event = random_below(seed, 4) == 0;
        sample.task = (uint32_t)random_below(seed, TASKS);
        sample.program = programs[random_below(seed, COUNT_OF(programs))];
        writer_stack_sample(out, &sample);
    }
    assert_int_equal(run_finish(run, NULL), 0);
    return run;
}

static bool holds(const struct run *run, uint32_t stack, uint32_t frame)
{
    while (stack != NO_ID && run->stacks.items[stack].frame != frame)
        stack = run->stacks.items[stack].caller;
    return stack != NO_ID;
}

static void functions_match_a_recount(void **state UNUSED)
{
    for (uint64_t round = 1, seed = 1; round <= 30; round++) {
        struct run *run = random_run(&seed);
        struct profile_filter filter = profile_between(20, 70);
        struct profile profile;

        filter.task = 0;
        filter.with_descendants = round % 2;
        assert_int_equal(profile_functions(run, filter, &profile), 0);
        assert_true(profile.functions.count > 0);
        ARRAY_EACH(function, &profile.functions) {
            int64_t self = 0, inclusive = 0, total = 0;
            ARRAY_EACH(sample, &run->stack_samples) {
                if (sample->event != 0 || sample->time_ns < 20 || sample->time_ns > 70 ||
                    sample->task > round % 2)
                    continue;
                total += sample->weight;
                self +=
                    run->stacks.items[sample->stack].frame == function->frame ? sample->weight : 0;
                inclusive += holds(run, sample->stack, function->frame) ? sample->weight : 0;
            }
            assert_int_equal(function->self.weight, self);
            assert_int_equal(function->inclusive.weight, inclusive);
            assert_int_equal(profile.total.weight, total);
            assert_true(function == profile.functions.items || function[-1].self.weight >= self);
        }
        profile_free(&profile);
        run_free(run);
    }
}

static void children_tile_their_parent(void **state UNUSED)
{
    for (uint64_t round = 1, seed = 2; round <= 30; round++) {
        struct run *run = random_run(&seed);
        struct call_tree tree;

        assert_int_equal(call_tree_build(run, profile_whole(run), round % 2, &tree), 0);
        assert_int_equal(tree.program_count, round % 2 ? 2 : 0);
        for (uint32_t id = 0; id < tree.nodes.count; id++) {
            const struct call_node *nodes = tree.nodes.items, *node = &nodes[id];
            int64_t offset = node->offset;
            const char *previous = "";
            for (uint32_t child = id + 1; child < node->end; child = nodes[child].end) {
                assert_int_equal(nodes[child].parent, id);
                assert_int_equal(nodes[child].depth, node->depth + 1);
                assert_int_equal(nodes[child].offset, offset);
                assert_true(strcmp(previous, nodes[child].name) < 0);
                offset += nodes[child].inclusive.weight;
                previous = nodes[child].name;
            }
            assert_int_equal(offset + node->self.weight, node->offset + node->inclusive.weight);
        }
        call_tree_free(&tree);
        run_free(run);
    }
}

static void a_mapping_replaces_what_it_covers(void **state UNUSED)
{
    struct symbols symbols = {0};
    struct address_space space = {.symbols = &symbols};
    char expected[64][32], path[16];
    uint64_t seed = 3;

    for (size_t address = 0; address < COUNT_OF(expected); address++)
        snprintf(expected[address], sizeof(expected[0]), "0x%zx", address);
    for (int round = 0; round < 300; round++) {
        size_t start = random_below(&seed, 50), end = start + random_below(&seed, 14);
        snprintf(path, sizeof(path), "[m%d]", round);
        assert_true(address_space_map(&space, (struct mapping){start, end, 256, path, 0, UNKNOWN}));
        for (size_t address = 0; address < COUNT_OF(expected); address++) {
            if (address >= start && address < end)
                snprintf(expected[address], sizeof(expected[0]), "%s+0x%zx", path,
                         256 + address - start);
            assert_string_equal(address_space_name(&space, address).function, expected[address]);
        }
    }
    address_space_clear(&space);
    symbols_free(&symbols);
}

static void later_jit_lines_win_and_half_lines_wait(void **state UNUSED)
{
    static const char map[] = "100 20 old\nnonsense\n0x100 0x10 new name\n200 10 hal";
    struct symbol_table table = {0};

    assert_int_equal(symbol_table_add_jit_map(&table, map), strlen(map) - strlen("200 10 hal"));
    assert_string_equal(symbol_table_find(&table, 0x10f), "new name");
    assert_null(symbol_table_find(&table, 0x110));
    assert_null(symbol_table_find(&table, 0x200));
    symbol_table_free(&table);
}

static void names_are_demangled(void **state UNUSED)
{
    static const char *const names[][2] = {
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"},
        {"_ZN4grid5solve17h0123456789abcdefE", "grid::solve"},
        {"_RNvCs1234_4grid5solve", "grid::solve"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_Zebra", "_Zebra"},
    };
    struct symbol_table table = {0};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_true(symbol_table_add(&table, (struct symbol){i, i + 1, names[i][0]}));
        assert_string_equal(symbol_table_find(&table, i), names[i][1]);
    }
    symbol_table_free(&table);
}

/* A sampled program's registers and stack may hold anything. */
static void unwinding_survives_any_stack(void **state UNUSED)
{
    struct symbols symbols = {0};
    struct address_space space = {.symbols = &symbols};
    uint64_t seed = 4, stack[64], addresses[16], code = 1 << 20;
    size_t deepest = 0;

    address_space_map(&space, (struct mapping){code, 2 * code, 0, "/bin/sh", 0, UNKNOWN});
    for (int round = 0; round < 5000; round++) {
        struct thread_state thread = {.pc = code + random_below(&seed, 1 << 16), .stack = stack};
        bool cut;
        thread.stack_size = random_below(&seed, sizeof(stack) + 1);
        for (size_t i = 0; i < UNWIND_REGISTERS; i++)
            thread.registers[i] = round % 2 ? random_next(&seed) : 8 * random_below(&seed, 64);
        for (size_t i = 0; i < COUNT_OF(stack); i++)
            stack[i] = i % 5 ? code + random_below(&seed, 1 << 16) : 8 * random_below(&seed, 64);
        size_t count = unwind_stack(&space, &thread, addresses, COUNT_OF(addresses), &cut);
        assert_in_range(count, 1, COUNT_OF(addresses));
        assert_int_equal(addresses[0], thread.pc);
        deepest = MAX(deepest, count);
    }
    assert_true(deepest > 2);
    address_space_clear(&space);
    symbols_free(&symbols);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_match_a_recount),
        cmocka_unit_test(children_tile_their_parent),
        cmocka_unit_test(a_mapping_replaces_what_it_covers),
        cmocka_unit_test(later_jit_lines_win_and_half_lines_wait),
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(unwinding_survives_any_stack),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
