/*
 * Encodes what is written into batches, one a frame. Callers only append to memory; a thread of
 * the store's own compresses the batches and waits for the disk.
 */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "store/content.h"
#include "store/index.h"

#define FIRST_FLUSH_NS (50 * NS_PER_MS)
#define FLUSH_NS (700 * NS_PER_MS)
#define SYNC_NS (2 * NS_PER_S)

enum {
    BATCH_BYTES = 256 * 1024,
    /* Damage costs the rest of its segment; a new segment costs compression. */
    SEGMENT_FRAMES = 64,
    SEGMENT_BYTES = 2 << 20,
    QUEUE_WAIT_BYTES = 2 << 20,  /* where STORE_BATCH waits */
    QUEUE_DROP_BYTES = 64 << 20, /* where STORE_LIVE drops readings */
};

struct batch {
    struct batch *next;
    enum frame_type type;
    struct buffer bytes;
};

struct store {
    struct run_writer writer;
    enum store_mode mode;
    char *name;
    struct frame_writer frames; /* like the index, the thread's alone while it runs */
    struct index_writer *index;
    pthread_t thread;

    pthread_mutex_t lock; /* over all that follows */
    pthread_cond_t changed;
    struct content_writer content;
    uint32_t next_id[RECORD_LIMIT];
    struct outcome outcome;
    bool has_outcome; /* the run's outcome changes each tick; only a frame's last is written */
    size_t segment_frames, segment_bytes;
    struct batch *queue, **queue_end;
    size_t queued_bytes;
    struct gap dropped;
    int64_t sync_ns; /* when that is next due; INT64_MAX for never */
    bool serving, closing;
    _Atomic int failure;
};

static struct store *store_of(struct run_writer *writer)
{
    return (struct store *)((char *)writer - offsetof(struct store, writer));
}

/* Moves what is pending to the queue. */
static void seal(struct store *store)
{
    if (store->has_outcome)
        content_add_record(&store->content,
                           &(struct record){RECORD_OUTCOME, .outcome = store->outcome});
    if (store->dropped.lost_count > 0)
        content_add_record(&store->content, &(struct record){RECORD_GAP, .gap = store->dropped});
    store->has_outcome = false;
    store->dropped.lost_count = 0;
    if (content_size(&store->content) == 0)
        return;

    struct buffer bytes = content_take(&store->content);
    struct batch *batch = bytes.failed || store->failure ? NULL : malloc(sizeof(*batch));
    if (!batch) {
        store->failure = store->failure ? store->failure : -ENOMEM;
        buffer_free(&bytes);
        return;
    }
    *batch = (struct batch){NULL, store->segment_frames++ ? FRAME_MORE : FRAME_SEGMENT, bytes};
    *store->queue_end = batch;
    store->queue_end = &batch->next;
    store->queued_bytes += bytes.size;
    store->segment_bytes += bytes.size;
    if (store->segment_frames >= SEGMENT_FRAMES || store->segment_bytes >= SEGMENT_BYTES) {
        store->segment_frames = store->segment_bytes = 0;
        content_begin_segment(&store->content);
    }
    pthread_cond_broadcast(&store->changed);
}

static void unlock_after_writing(struct store *store)
{
    if (content_size(&store->content) >= BATCH_BYTES) {
        seal(store);
        while (store->mode == STORE_BATCH && store->queued_bytes > QUEUE_WAIT_BYTES)
            pthread_cond_wait(&store->changed, &store->lock);
    }
    pthread_mutex_unlock(&store->lock);
}

/* Counts a reading as lost if the disk is so far behind that memory would grow without bound. */
static bool must_drop(struct store *store, int64_t time_ns)
{
    if (store->queued_bytes <= QUEUE_DROP_BYTES)
        return false;
    if (store->dropped.lost_count++ == 0)
        store->dropped.start_ns = store->dropped.end_ns =
            known_or(time_ns, store->content.last_time_ns);
    store->dropped.end_ns = MAX(store->dropped.end_ns, time_ns);
    return true;
}

static uint32_t put(struct run_writer *writer, struct record *record)
{
    struct store *store = store_of(writer);

    pthread_mutex_lock(&store->lock);
    if (record->id == NO_ID)
        record->id = store->next_id[record->type]++;
    bool dropped =
        (record->type == RECORD_TASK && must_drop(store, record->task.start_ns)) ||
        (record->type == RECORD_WAIT && must_drop(store, record->wait.start_ns)) ||
        (record->type == RECORD_PYTHON_SAMPLE &&
         must_drop(store, record->python_sample.start_ns)) ||
        (record->type == RECORD_STACK_SAMPLE && must_drop(store, record->stack_sample.time_ns));
    if (!dropped)
        content_add_record(&store->content, record);
    unlock_after_writing(store);
    return record->id;
}

static void put_sample(struct run_writer *writer, uint32_t series, struct point point)
{
    struct store *store = store_of(writer);

    pthread_mutex_lock(&store->lock);
    if (!must_drop(store, point.time_ns))
        content_add_reading(&store->content, series, point);
    unlock_after_writing(store);
}

static uint32_t put_track(struct run_writer *writer, const struct track *track)
{
    return put(writer, &(struct record){RECORD_TRACK, NO_ID, .track = *track});
}

static uint32_t put_task(struct run_writer *writer, uint32_t id, const struct task *task)
{
    return put(writer, &(struct record){RECORD_TASK, id, .task = *task});
}

static uint32_t put_series(struct run_writer *writer, const struct series *series)
{
    return put(writer, &(struct record){RECORD_SERIES, NO_ID, .series = *series});
}

static uint32_t put_frame(struct run_writer *writer, const struct frame *frame)
{
    return put(writer, &(struct record){RECORD_FRAME, NO_ID, .frame = *frame});
}

static uint32_t put_stack(struct run_writer *writer, const struct stack *stack)
{
    return put(writer, &(struct record){RECORD_STACK, NO_ID, .stack = *stack});
}

static uint32_t put_event(struct run_writer *writer, const struct profile_event *event)
{
    return put(writer, &(struct record){RECORD_EVENT, NO_ID, .event = *event});
}

static void put_stack_sample(struct run_writer *writer, const struct stack_sample *sample)
{
    put(writer, &(struct record){RECORD_STACK_SAMPLE, .stack_sample = *sample});
}

static uint32_t put_python_line(struct run_writer *writer, const struct python_line *line)
{
    return put(writer, &(struct record){RECORD_PYTHON_LINE, NO_ID, .python_line = *line});
}

static uint32_t put_python_stack(struct run_writer *writer, const struct stack *stack)
{
    return put(writer, &(struct record){RECORD_PYTHON_STACK, NO_ID, .stack = *stack});
}

static void put_python_sample(struct run_writer *writer, const struct python_sample *sample)
{
    put(writer, &(struct record){RECORD_PYTHON_SAMPLE, .python_sample = *sample});
}

static void put_wait(struct run_writer *writer, const struct thread_wait *wait)
{
    put(writer, &(struct record){RECORD_WAIT, .wait = *wait});
}

static void put_edge(struct run_writer *writer, struct edge edge)
{
    put(writer, &(struct record){RECORD_EDGE, .edge = edge});
}

static void put_mark(struct run_writer *writer, const struct mark *mark)
{
    put(writer, &(struct record){RECORD_MARK, .mark = *mark});
}

static void put_gap(struct run_writer *writer, const struct gap *gap)
{
    put(writer, &(struct record){RECORD_GAP, .gap = *gap});
}

static void put_fact(struct run_writer *writer, const struct fact *fact)
{
    put(writer, &(struct record){RECORD_FACT, .fact = *fact});
}

static void put_warning(struct run_writer *writer, const char *sentence)
{
    put(writer, &(struct record){RECORD_WARNING, .warning = sentence});
}

static void put_outcome(struct run_writer *writer, const struct outcome *outcome)
{
    struct store *store = store_of(writer);

    if (outcome->track != NO_ID) {
        put(writer, &(struct record){RECORD_OUTCOME, .outcome = *outcome});
        return;
    }
    pthread_mutex_lock(&store->lock);
    store->outcome = *outcome;
    store->has_outcome = true;
    pthread_mutex_unlock(&store->lock);
}

static void write_queue(struct store *store)
{
    while (store->queue) {
        struct batch *batch = store->queue;

        store->queue = batch->next;
        if (!store->queue)
            store->queue_end = &store->queue;
        pthread_mutex_unlock(&store->lock);
        int rc = store->failure ? 0 : index_write_frame(store->index, batch->type, &batch->bytes);
        pthread_mutex_lock(&store->lock);
        if (rc < 0)
            store->failure = rc;
        store->queued_bytes -= batch->bytes.size;
        buffer_free(&batch->bytes);
        free(batch);
        pthread_cond_broadcast(&store->changed);
    }
}

static void sync_if_due(struct store *store)
{
    if (clock_now_ns() < store->sync_ns)
        return;
    pthread_mutex_unlock(&store->lock);
    /* A failure is told only once, and would otherwise have been told to the next write. */
    if (fsync(store->frames.fd) < 0 && store->frames.failure == 0)
        store->frames.failure = -errno;
    pthread_mutex_lock(&store->lock);
    store->sync_ns = clock_now_ns() + SYNC_NS;
}

static void wait_until(struct store *store, int64_t deadline_ns)
{
#ifdef __APPLE__
    struct timespec left = clock_to_timespec(MAX(deadline_ns - clock_now_ns(), 0));
    pthread_cond_timedwait_relative_np(&store->changed, &store->lock, &left);
#else
    struct timespec deadline = clock_to_timespec(deadline_ns);
    pthread_cond_timedwait(&store->changed, &store->lock, &deadline);
#endif
}

static void *serve(void *context)
{
    struct store *store = context;
    int64_t flush_ns = clock_now_ns() + FIRST_FLUSH_NS;

    pthread_mutex_lock(&store->lock);
    store->serving = true;
    pthread_cond_broadcast(&store->changed);
    while (!store->closing) {
        if (!store->queue)
            wait_until(store, flush_ns);
        if (clock_now_ns() >= flush_ns) {
            flush_ns = clock_now_ns() + FLUSH_NS;
            if (store->mode == STORE_LIVE)
                seal(store);
        }
        write_queue(store);
        sync_if_due(store);
    }
    seal(store);
    write_queue(store);
    if (!store->failure && !store->writer.out_of_memory)
        store->failure = index_write_end(store->index);
    pthread_mutex_unlock(&store->lock);
    return NULL;
}

static void destroy(struct store *store)
{
    content_writer_release(&store->content);
    index_writer_free(store->index);
    frame_writer_close(&store->frames);
    writer_release(&store->writer);
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->lock);
    free(store->name);
    free(store);
}

/* The thread takes no signals, so SIGXFSZ and SIGPIPE become errors of its writes. */
static int start_thread(struct store *store)
{
    sigset_t all, saved;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    int code = pthread_create(&store->thread, NULL, serve, store);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);

    /* A thread that is starting holds a sanitizer's locks, which a forked helper would inherit. */
    pthread_mutex_lock(&store->lock);
    while (code == 0 && !store->serving)
        pthread_cond_wait(&store->changed, &store->lock);
    pthread_mutex_unlock(&store->lock);
    return -code;
}

int store_create(int fd, const char *name, enum store_mode mode, struct store **out,
                 struct error *err)
{
    static const struct run_writer_ops ops = {
        put_track,       put_task,         put_series,        put_sample,  put_frame,
        put_stack,       put_event,        put_stack_sample,  put_wait,    put_edge,
        put_mark,        put_gap,          put_fact,          put_warning, put_outcome,
        put_python_line, put_python_stack, put_python_sample,
    };
    struct store *store = calloc(1, sizeof(*store));
    pthread_condattr_t attributes;

    if (!store)
        return error_no_memory(err);
    store->writer.ops = &ops;
    store->mode = mode;
    store->name = strdup(name);
    store->queue_end = &store->queue;
    store->sync_ns = INT64_MAX;
    store->dropped = (struct gap){.track = NO_ID, .reason = "the output disk stalled"};
    pthread_mutex_init(&store->lock, NULL);
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(&store->changed, &attributes);
    pthread_condattr_destroy(&attributes);

    int rc = store->name ? frame_writer_open(&store->frames, fd) : -ENOMEM;
    if (rc == 0) {
        store->index = index_writer_new(&store->frames);
        rc = store->index ? start_thread(store) : -ENOMEM;
    }
    if (rc < 0) {
        destroy(store);
        return error_set(err, rc, "cannot write %s: %s", name, strerror(-rc));
    }
    *out = store;
    return 0;
}

struct run_writer *store_writer(struct store *store)
{
    return &store->writer;
}

void store_add_spare(struct store *store, int fd)
{
    pthread_mutex_lock(&store->lock);
    frame_writer_add_spare(&store->frames, fd);
    pthread_mutex_unlock(&store->lock);
}

void store_keep_synced(struct store *store)
{
    pthread_mutex_lock(&store->lock);
    store->sync_ns = 0;
    pthread_mutex_unlock(&store->lock);
}

int store_status(struct store *store, struct error *err)
{
    int rc = store->failure ? store->failure : writer_status(&store->writer, NULL);

    return rc < 0 ? error_set(err, rc, "cannot write %s: %s", store->name, strerror(-rc)) : 0;
}

int store_close(struct store *store, struct error *err)
{
    if (!store)
        return 0;
    pthread_mutex_lock(&store->lock);
    store->closing = true;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->lock);
    pthread_join(store->thread, NULL);

    int rc = store_status(store, err);
    destroy(store);
    return rc;
}
