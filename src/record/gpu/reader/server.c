/*
 * The main thread never enters a driver, so it always sees the end of the stream. One worker
 * usually reads all cards. When it is held up by one of them, another is started for the rest.
 */
#include "record/gpu/reader/server.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

#define HELD_UP_NS (50 * NS_PER_MS)
#define CHECK_MS 120 /* above the default interval, whose requests then make the check for free */

struct gpu_answer {
    struct server *server;
    struct buffer reports;
    int card;
    uint64_t round;
};

struct card {
    uint64_t round;        /* the last that was begun */
    uint64_t listed_round; /* likewise, of those that listed processes */
    bool busy;
};

typedef ARRAY(pid_t) pid_list;

struct server {
    const struct gpu_backend *backend;
    void *state;
    int stream;

    pthread_mutex_t lock; /* of all below */
    pthread_cond_t wake;
    struct card cards[GPU_MAX_CARDS];
    int card_count, workers, idle_workers;
    uint64_t round, listing_round;
    pid_list pids;
    int64_t progress_ns; /* when a worker last took a card */
    struct buffer outbox;
};

static void flush(struct server *server)
{
    if (server->outbox.failed)
        _exit(1);
    if (file_write_all(server->stream, server->outbox.data, server->outbox.size) < 0)
        _exit(0); /* the monitor has gone */
    buffer_clear(&server->outbox);
}

static void post(struct gpu_answer *answer)
{
    buffer_append(&answer->server->outbox, answer->reports.data, answer->reports.size);
    buffer_clear(&answer->reports);
}

static void add_report(struct gpu_answer *answer, int instance, struct gpu_report *report)
{
    report->card = answer->card;
    report->instance = instance;
    report->round = answer->round;
    report->time_ns = clock_now_ns();
    buffer_append(&answer->reports, report, sizeof(*report));
}

void gpu_answer_identity(struct gpu_answer *answer, int instance,
                         const struct gpu_identity *identity)
{
    add_report(answer, instance, &(struct gpu_report){GPU_REPORT_IDENTITY, .identity = *identity});

    /* At once, so that a card that hangs in its first reading has a name. */
    pthread_mutex_lock(&answer->server->lock);
    post(answer);
    flush(answer->server);
    pthread_mutex_unlock(&answer->server->lock);
}

void gpu_answer_process(struct gpu_answer *answer, int instance, const struct gpu_process *process)
{
    add_report(answer, instance, &(struct gpu_report){GPU_REPORT_PROCESS, .process = *process});
}

void gpu_answer_reading(struct gpu_answer *answer, int instance, const struct gpu_reading *reading)
{
    add_report(answer, instance, &(struct gpu_report){GPU_REPORT_READING, .reading = *reading});
}

static struct card *next_waiting_card(struct server *server)
{
    for (struct card *card = server->cards; card < server->cards + server->card_count; card++)
        if (!card->busy && card->round < server->round)
            return card;
    return NULL;
}

/* Called with the lock, which it lets go of while it is in the driver. */
static void read_card(struct server *server, struct card *card, struct gpu_answer *answer,
                      pid_list *pids)
{
    bool wants_processes = card->listed_round < server->listing_round;

    if (wants_processes) {
        pids->count = 0;
        ARRAY_EACH(pid, &server->pids)
            if (!ARRAY_PUSH(pids, *pid))
                _exit(1);
    }
    *card = (struct card){server->round, server->listing_round, .busy = true};
    answer->card = (int)(card - server->cards);
    answer->round = server->round;
    server->progress_ns = clock_now_ns();

    pthread_mutex_unlock(&server->lock);
    server->backend->read(server->state, answer->card,
                          &(struct gpu_question){wants_processes, pids->items, pids->count},
                          answer);
    pthread_mutex_lock(&server->lock);

    card->busy = false;
    post(answer);
}

static void *work(void *context)
{
    struct server *server = context;
    struct gpu_answer answer = {server};
    pid_list pids = {0};

    pthread_mutex_lock(&server->lock);
    while (!answer.reports.failed) {
        struct card *card = next_waiting_card(server);

        if (card) {
            read_card(server, card, &answer, &pids);
            continue;
        }
        flush(server);
        server->idle_workers++;
        pthread_cond_wait(&server->wake, &server->lock);
        server->idle_workers--;
    }
    _exit(1);
}

static void announce(struct server *server, const struct gpu_report *report)
{
    pthread_mutex_lock(&server->lock);
    buffer_append(&server->outbox, report, sizeof(*report));
    flush(server);
    pthread_mutex_unlock(&server->lock);
}

static int load_backend(const struct server *server, struct error *err)
{
    return server->backend->load ? server->backend->load(err) : 0;
}

static int open_backend(struct server *server, struct error *err)
{
    int rc = load_backend(server, err);

    if (rc < 0)
        return rc;
    announce(server, &(struct gpu_report){GPU_REPORT_LOADED});
    return server->backend->open(&server->state, err);
}

/* Ends the process unless there are cards to read. */
static void announce_opened(struct server *server, int result, const struct error *err)
{
    struct gpu_report report = {GPU_REPORT_OPENED, .opened.result = result};

    snprintf(report.opened.reason, sizeof(report.opened.reason), "%s", err->message);
    announce(server, &report);
    if (result <= 0)
        _exit(0);
}

static void *open_and_work(void *context)
{
    struct server *server = context;
    struct error err = {""};
    int count = open_backend(server, &err);

    count = MIN(count, GPU_MAX_CARDS);
    announce_opened(server, count, &err);
    pthread_mutex_lock(&server->lock);
    server->card_count = count;
    server->progress_ns = clock_now_ns();
    pthread_mutex_unlock(&server->lock);
    return work(server);
}

/* Zero, or a positive errno. */
static int start_worker(struct server *server, void *(*run)(void *))
{
    pthread_t thread;
    int code = pthread_create(&thread, NULL, run, server);

    if (code != 0)
        return code;
    pthread_detach(thread);
    server->workers++;
    return 0;
}

/* Not getting a thread is worth a warning only if there is a driver to read. */
static void start_first_worker(struct server *server)
{
    struct error err = {""};
    int code = start_worker(server, open_and_work);

    if (code == 0)
        return;
    int rc = load_backend(server, &err);
    if (rc == 0)
        rc = error_set(&err, -code, "runchart cannot start a thread to read it");
    announce_opened(server, rc, &err);
}

static void receive(int stream, void *bytes, size_t size)
{
    if (size > 0 && recv(stream, bytes, size, MSG_WAITALL) != (ssize_t)size)
        _exit(0);
}

static void take_request(struct server *server)
{
    struct gpu_request request;

    receive(server->stream, &request, sizeof(request));
    server->round = request.round;
    if (!request.wants_processes)
        return;
    if (!ARRAY_RESERVE(&server->pids, request.pid_count))
        _exit(1);
    receive(server->stream, server->pids.items, request.pid_count * sizeof(pid_t));
    server->pids.count = request.pid_count;
    server->listing_round = request.round;
}

/* Sees that waiting cards get a worker. Returns whether there is any reason to look again. */
static bool supervise(struct server *server)
{
    flush(server);
    if (!next_waiting_card(server))
        return server->idle_workers < server->workers;
    if (server->idle_workers == 0 && server->workers < server->card_count &&
        clock_now_ns() - server->progress_ns > HELD_UP_NS)
        start_worker(server, work);
    return true;
}

_Noreturn void gpu_serve(const struct gpu_backend *backend, int stream)
{
    static struct server server = {.lock = PTHREAD_MUTEX_INITIALIZER,
                                   .wake = PTHREAD_COND_INITIALIZER};

    signal(SIGPIPE, SIG_IGN);
    server.backend = backend;
    server.stream = stream;
    start_first_worker(&server);

    for (bool watching = false;;) {
        struct pollfd input = {stream, POLLIN};
        bool asked = poll(&input, 1, watching ? CHECK_MS : -1) > 0;

        pthread_mutex_lock(&server.lock);
        if (asked)
            take_request(&server);
        watching = supervise(&server);
        pthread_mutex_unlock(&server.lock);
        if (watching)
            pthread_cond_signal(&server.wake);
    }
}
