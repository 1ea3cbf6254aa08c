#include "record/memory/pss_reader.h"

#include "base/units.h"

/* Pages that one process maps or drops move the shares of those that were read before it. */
static int64_t drift(const struct pss_reader *reader, const struct pss_request *request)
{
    const struct proc_rollup *rollup = &request->rollup;
    struct proc_status status;

    if (!request->answered)
        return 0;
    if (rollup->anonymous_bytes + rollup->file_bytes < 4 * MIB)
        return llabs(rollup->file_bytes - request->file_bytes);
    if (!procfs_status(reader->proc, request->pid, &status) || !known(status.file_bytes))
        return amount_less(rollup->anonymous_pss_bytes + rollup->file_pss_bytes,
                           rollup->private_bytes);
    int64_t shared_bytes = amount_less(rollup->anonymous_bytes, rollup->anonymous_pss_bytes);
    int64_t dropped_bytes = amount_less(rollup->anonymous_bytes, status.anonymous_bytes);
    /* What it has freed is taken to be its own, unless that is more than its share. */
    bool dropped_shared = dropped_bytes > rollup->anonymous_pss_bytes;
    return llabs(status.file_bytes - request->file_bytes) + (dropped_shared ? shared_bytes : 0);
}

static void *read_round(void *context)
{
    struct pss_reader *reader = context;

    ARRAY_EACH(request, &reader->requests)
        request->answered =
            !reader->cancelled && procfs_rollup(reader->proc, request->pid, &request->rollup);
    reader->drift_bytes = 0;
    ARRAY_EACH(request, &reader->requests)
        reader->drift_bytes += drift(reader, request);
    reader->cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    reader->ended_ns = clock_now_ns();
    reader->done = true;
    return NULL;
}

bool pss_reader_start(struct pss_reader *reader, int proc)
{
    reader->proc = proc;
    reader->done = false;
    reader->busy = pthread_create(&reader->thread, NULL, read_round, reader) == 0;
    return reader->busy;
}

bool pss_reader_collect(struct pss_reader *reader, int64_t by_ns)
{
    if (!reader->busy || !reader->done || reader->ended_ns > by_ns)
        return false;
    pthread_join(reader->thread, NULL);
    reader->busy = false;
    return true;
}

void pss_reader_free(struct pss_reader *reader)
{
    reader->cancelled = true;
    if (reader->busy)
        pthread_join(reader->thread, NULL);
    ARRAY_FREE(&reader->requests);
}
