/* The body of the fuzz targets for formats of several files. */
#ifndef RUNCHART_TESTS_FUZZ_FILE_SET_TARGET_H
#define RUNCHART_TESTS_FUZZ_FILE_SET_TARGET_H

#include <string.h>

#include "import/file_sets.h"
#include "import_target.h"

/* A form feed ends each file, and its first byte says which kind it is: "A" for the first. */
static inline int fuzz_file_set(const struct importer *importer, int kind_count,
                                const uint8_t *bytes, size_t size)
{
    struct file_sets sets = {0};
    struct import_job job;
    struct run *run = NULL;
    struct error err;
    size_t first, end;

    job_init(&job, NULL);
    for (size_t at = 0, length; at < size; at += length + 1) {
        const uint8_t *feed = memchr(bytes + at + 1, '\f', size - at - 1);
        length = feed ? (size_t)(feed - bytes) - at : size - at;

        struct byte_reader rest = byte_reader_of(bytes + at + 1, length - 1);
        struct input in = {.name = "recipe/do_task",
                           .is_operand = true,
                           .job = &job,
                           .source = input_source_of(&rest)};
        int kind = 1 + (uint8_t)(bytes[at] - 'A') % kind_count;

        file_sets_add(&sets, (struct recognition){importer, kind}, &in, &err);
        input_release(&in);
    }
    if (file_sets_choose(&sets, importer, &job, &first, &end, &err) == 0 && first < end &&
        file_sets_finish(&sets, first, &run, &err) == 0 && run_finish(run, &err) == 0)
        fuzz_check_run(run);
    run_free(run);
    file_sets_release(&sets);
    job_release(&job);
    return 0;
}

#endif
