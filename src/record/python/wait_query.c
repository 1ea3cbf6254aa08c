#include "record/python/wait_query.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "record/waits/blocked.h"

#define PATIENCE_NS (20 * NS_PER_MS)

static void answer(void *context)
{
    struct wait_query *query = context;
    struct blocked blocked = BLOCKED_NOTHING;
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    eventfd_t rings;

    eventfd_read(query->bell, &rings);
    pthread_mutex_lock(&query->lock);
    struct process *process = tree_find(query->session->tree, query->pid);
    struct thread_handle thread = thread_handle_of(query->tid);
    uint64_t number = query->asked_count;
    pthread_mutex_unlock(&query->lock);

    if (!query->reader)
        query->reader = blocked_reader_new(query->session->tree);
    if (process && query->reader)
        blocked_read(query->reader, process, &thread, &blocked);

    pthread_mutex_lock(&query->lock);
    free(query->on);
    query->on = blocked.on;
    query->kind = blocked.state == THREAD_BLOCKED ? blocked.kind : WAIT_UNKNOWN;
    query->is_provisional = blocked.ask_again || (blocked.kind == WAIT_RECEIVE && !blocked.on);
    query->answered_count = number;
    pthread_mutex_unlock(&query->lock);
    pthread_cond_signal(&query->answered);
    blocked.on = NULL;
    blocked_clear(&blocked);
    query->cost_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

bool wait_query_open(struct wait_query *query, struct session *session)
{
    query->session = session;
    query->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&query->lock, NULL);
    pthread_cond_init(&query->answered, NULL);
    return query->bell >= 0 && loop_watch(&session->loop, query->bell, answer, query) == 0;
}

void wait_query_shut(struct wait_query *query)
{
    pthread_mutex_lock(&query->lock);
    query->is_shut = true;
    pthread_cond_signal(&query->answered);
    pthread_mutex_unlock(&query->lock);
    loop_unwatch(&query->session->loop, query->bell);
    blocked_reader_free(query->reader);
    query->reader = NULL;
}

void wait_query_free(struct wait_query *query)
{
    file_close(&query->bell);
    free(query->on);
    pthread_cond_destroy(&query->answered);
}

struct named_wait wait_query_ask(struct wait_query *query, pid_t pid, pid_t tid, int64_t runs,
                                 struct pool *names)
{
    struct timespec deadline = clock_to_timespec(clock_read_ns(CLOCK_REALTIME) + PATIENCE_NS);
    struct named_wait wait = {WAIT_UNKNOWN, .is_pending = true};

    pthread_mutex_lock(&query->lock);
    /* While it has yet to answer the last question, it is too busy for another. */
    bool is_free = query->answered_count == query->asked_count;
    if (is_free && (query->is_taken || query->tid != tid || !known(runs) || query->runs != runs)) {
        query->pid = pid;
        query->tid = tid;
        query->runs = runs;
        query->is_taken = false;
        query->asked_count++;
        pthread_mutex_unlock(&query->lock);
        eventfd_write(query->bell, 1);
        pthread_mutex_lock(&query->lock);
    }
    while (is_free && query->answered_count != query->asked_count && !query->is_shut &&
           pthread_cond_timedwait(&query->answered, &query->lock, &deadline) == 0)
        continue;
    if (is_free && query->answered_count == query->asked_count) {
        query->is_taken = true;
        wait = (struct named_wait){(uint8_t)query->kind,
                                   query->on ? pool_add_text(names, query->on) : NULL,
                                   query->is_provisional};
    }
    pthread_mutex_unlock(&query->lock);
    return wait;
}
