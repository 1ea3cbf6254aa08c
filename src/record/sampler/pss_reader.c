#include "record/sampler/pss_reader.h"

static void *read_round(void *context)
{
    struct pss_reader *reader = context;

    ARRAY_EACH(request, &reader->requests)
        request->answered =
            !reader->cancelled && procfs_rollup(reader->proc, request->pid, &request->rollup);
    reader->cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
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

bool pss_reader_collect(struct pss_reader *reader)
{
    if (!reader->busy || !reader->done)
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
