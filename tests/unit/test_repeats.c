/* What a process has mapped more than once, against a count of every page. */
#include <stdio.h>

#include "support.h"

#ifndef RUNCHART_POSIX
#include "base/buffer.h"
#include "record/memory/repeats.h"

enum {
    FILES = 4, /* two inodes on each of two devices */
    PAGES = 24,
    PAGE = 4096
};

static void random_mappings_add_up(void **state UNUSED)
{
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        int times[FILES][PAGES] = {0};
        struct repeats wanted = {0}, found;
        struct buffer maps = {0};

        buffer_puts(&maps, "1000-9000 rw-p 00000000 00:00 0 \n9000-f000 rw-p 00000000 00:00 0 \n");
        for (uint64_t left = random_below(&seed, 10); left > 0; left--) {
            int file = (int)random_below(&seed, FILES), first = (int)random_below(&seed, PAGES);
            int count = 1 + (int)random_below(&seed, (uint64_t)(PAGES - first));
            bool usable = random_below(&seed, 5) > 0;

            buffer_printf(&maps, "%x-%x %s %08x fe:%02x %d   /a file (deleted)\n", 0x10000,
                          0x10000 + count * PAGE, usable ? "rw-s" : "---p", first * PAGE, file / 2,
                          10 + file % 2);
            for (int page = first; usable && page < first + count; page++) {
                wanted.first_bytes += ++times[file][page] == 2 ? PAGE : 0;
                wanted.extra_bytes += times[file][page] >= 2 ? PAGE : 0;
            }
        }
        assert_true(repeats_parse(buffer_text(&maps), &found));
        assert_int_equal(found.first_bytes, wanted.first_bytes);
        assert_int_equal(found.extra_bytes, wanted.extra_bytes);
        buffer_free(&maps);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_mappings_add_up)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
    puts("skipped: the plain POSIX build has no sampler");
    return 0;
}
#endif
