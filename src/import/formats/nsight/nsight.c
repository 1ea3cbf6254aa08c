/*
 * Nsight Systems' SQLite export. It also holds the host's details, other processes and the
 * program's output; of its names, only those of what has events reach the run.
 */
#include <string.h>

#include "base/units.h"
#include "import/formats/importer.h"
#include "import/formats/nsight/export.h"

#define SIGNATURE "SQLite format 3"

enum {
    LONGEST_NAME = 16384,
    FIRST_PAGE_TYPE = 100, /* its offset */
    LEAF_PAGE = 13,
};

/* The tables' names are within the head only if they all fit the first page. */
static bool recognizes(const void *head, size_t size)
{
    return size >= sizeof(SIGNATURE) && memcmp(head, SIGNATURE, sizeof(SIGNATURE)) == 0 &&
           (size <= FIRST_PAGE_TYPE || ((const char *)head)[FIRST_PAGE_TYPE] != LEAF_PAGE ||
            memmem(head, size, "StringIds", strlen("StringIds")));
}

static const char *keep(struct nsight *nsight, const char *text)
{
    return text ? trace_text(&nsight->trace, text, strnlen(text, LONGEST_NAME)) : NULL;
}

static void add_string(void *context, const struct database_row *row)
{
    struct nsight *nsight = context;

    nsight->trace.failed |=
        known(row->numbers[0]) && !map_put(&nsight->strings, (uint64_t)row->numbers[0],
                                           map_pointer_key(keep(nsight, row->texts[1])));
}

static void set_start(void *context, const struct database_row *row)
{
    if (nsight_is_time(row->numbers[0]))
        ((struct nsight *)context)->trace.epoch_ns = row->numbers[0];
}

static void name_process(void *context, const struct database_row *row)
{
    struct nsight *nsight = context;

    trace_name_process(&nsight->trace, nsight_pid(row->numbers[0]), keep(nsight, row->texts[1]));
}

static void name_thread(void *context, const struct database_row *row)
{
    struct nsight *nsight = context;

    trace_name_thread(&nsight->trace, nsight_pid(row->numbers[0]), nsight_tid(row->numbers[0]),
                      nsight_string(nsight, row->numbers[1]));
}

static void add_device(void *context, const struct database_row *row)
{
    struct nsight *nsight = context;
    int64_t card = row->numbers[0], device = row->numbers[1], pid = row->numbers[2];

    if (!known(card) || !known(device))
        return;
    const uint64_t *first = map_ensure(&nsight->first_card, (uint64_t)device, (uint64_t)card);

    nsight->numbers_differ |= first && *first != (uint64_t)card;
    nsight->trace.failed |= !first ||
                            !map_put(&nsight->device_by_card, (uint64_t)card, (uint64_t)device) ||
                            !map_put(&nsight->card_by_device,
                                     map_pair_key((uint32_t)pid, (uint32_t)device), (uint64_t)card);
}

/* A card's own id is its place on the machine, and `cuDevice` its number in CUDA. */
static void name_gpu(void *context, const struct database_row *row)
{
    struct nsight *nsight = context;
    int64_t index = known_or(row->numbers[1], row->numbers[0]);

    if (nsight->numbers_differ)
        index = row->numbers[0];
    else if (nsight->device_by_card.count > 0)
        index =
            (int64_t)map_get(&nsight->device_by_card, (uint64_t)row->numbers[0], (uint64_t)UNKNOWN);
    uint32_t gpu = known(index) ? trace_owner(&nsight->trace, true, trace_number(index)) : NO_ID;

    /* A card that CUDA does not see has no number of its own, and repeats another's. */
    if (gpu == NO_ID || nsight->trace.owners.items[gpu].name)
        return;
    nsight->trace.owners.items[gpu].name = keep(nsight, row->texts[2]);
    nsight->trace.owners.items[gpu].memory_bytes = row->numbers[3] > 0 ? row->numbers[3] : UNKNOWN;
}

static int read_each(struct nsight *nsight, struct database *database,
                     const struct database_scan *scans, struct error *err)
{
    int rc = 0;

    for (; rc >= 0 && scans->table; scans++)
        rc = database_read(database, scans, nsight, err);
    return MIN(rc, 0);
}

static int read_tables(struct nsight *nsight, struct database *database, struct error *err)
{
    static const struct database_scan strings = {"StringIds", add_string, 2, {"id", "value"}};
    static const struct database_scan names[] = {
        {"TARGET_INFO_SESSION_START_TIME", set_start, 0, {"utcEpochNs"}},
        {"PROCESSES", name_process, 0, {"globalPid", "name"}},
        {"ThreadNames", name_thread, 0, {"globalTid", "nameId"}},
        {"TARGET_INFO_CUDA_DEVICE", add_device, 0, {"gpuId", "cudaId", "pid"}},
        {"TARGET_INFO_GPU", name_gpu, 0, {"id", "cuDevice", "name", "totalMemory"}},
        {0},
    };
    int rc = database_read(database, &strings, nsight, err);

    if (rc == 0)
        return error_set(err, -EINVAL,
                         "this is an SQLite database, but no export of Nsight Systems: it has no "
                         "table StringIds");
    rc = rc < 0 ? rc : read_each(nsight, database, names, err);
    rc = rc < 0 ? rc : read_each(nsight, database, nsight_event_scans, err);
    return rc < 0 ? rc : nsight_read_samples(nsight, database, err);
}

static void warn(const struct nsight *nsight, struct input *in)
{
    if (nsight->event_count == 0)
        job_warn(in->job,
                 "%s has no kernels, CUDA calls, NVTX ranges or CPU samples; record them with "
                 "`nsys profile --trace=cuda,nvtx`.",
                 in->name);
    if (nsight->skipped_count > 0)
        job_warn(in->job, "Skipped %s of the rows in %s: expected a time in \"start\".",
                 units_count(nsight->skipped_count).text, in->name);
    if (nsight->graph_count > 0)
        job_warn(in->job, "Each launch of a CUDA graph counts as one compute kernel; record with "
                          "`--cuda-graph-trace=node` to see those inside.");
}

static int read_export(struct input *in, struct run_writer *out, struct error *err)
{
    struct nsight nsight = {trace_new(in), out};
    struct database *database = NULL;
    int rc = database_open(in, &database, err);

    rc = rc < 0 ? rc : read_tables(&nsight, database, err);
    database_close(database);
    map_free(&nsight.strings);
    map_free(&nsight.card_by_device);
    map_free(&nsight.device_by_card);
    map_free(&nsight.first_card);
    map_free(&nsight.has_kernels);
    map_free(&nsight.launches);
    map_free(&nsight.stacks);
    if (rc == 0) {
        warn(&nsight, in);
        rc = trace_write(&nsight.trace, out, err);
    }
    trace_release(&nsight.trace);
    return rc;
}

const struct importer nsight_importer = {"nsight", recognizes, read_export, IMPORTER_BINARY};
