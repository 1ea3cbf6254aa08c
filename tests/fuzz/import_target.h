/* The body of the fuzz targets for logs and traces: read the bytes, and check the run's promises.
 */
#ifndef RUNCHART_TESTS_FUZZ_IMPORT_TARGET_H
#define RUNCHART_TESTS_FUZZ_IMPORT_TARGET_H

#include "analyze/summary/summary.h"
#include "import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static inline void fuzz_check_run(const struct run *run)
{
    struct summary *summary;

    ARRAY_EACH(task, &run->tasks)
        if (!task->name || task->end_ns < task->start_ns ||
            (task->parent != NO_ID && task->parent >= task - run->tasks.items))
            abort();
    if (summary_build(run, &summary, NULL) == 0)
        summary_free(summary);
}

/* Without an importer, the format is recognised. */
static inline int fuzz_import(const struct importer *importer, struct import_settings settings,
                              const void *bytes, size_t size)
{
    struct imported imported;
    struct error err = {""};

    settings.limits = (struct import_limits){.size_bytes = 1 << 22, .items = 100000};
    if (import_memory(importer, bytes, size, &settings, &imported, &err) < 0) {
        if (!err.message[0])
            abort();
        return 0;
    }
    ARRAY_EACH(run, &imported.runs)
        fuzz_check_run(*run);
    imported_free(&imported);
    return 0;
}

#endif
