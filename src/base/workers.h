/* Runs pieces of work on the other processors, while one thread hands them out and collects them.
 */
#ifndef RUNCHART_BASE_WORKERS_H
#define RUNCHART_BASE_WORKERS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    WORKERS_MOST = 8 /* threads, with the caller's */
};

struct work {
    void (*run)(void *context);
    void *context;
    struct work *next;
    bool is_pending;
};

struct workers {
    pthread_mutex_t lock;
    pthread_cond_t queued, done;
    struct work *first, *last;
    pthread_t threads[WORKERS_MOST];
    size_t thread_count;
    size_t capacity, pending_count;
    bool closing;
};

/* How many pieces can run at once: at least 1, and at most WORKERS_MOST. */
size_t workers_capacity(void);

/* Threads start as pieces pile up, so a single piece needs none. */
void workers_open(struct workers *workers);

/* The piece, and what it uses, belong to the workers until workers_wait. */
void workers_add(struct workers *workers, struct work *work);

/* Runs pieces itself until this one is done. Returns at once for one that was not added. */
void workers_wait(struct workers *workers, struct work *work);

/* Waits for the pieces that have begun, and drops the others. */
void workers_close(struct workers *workers);

/* All of the above, for pieces that are known from the start. */
void workers_run_all(struct work *works, size_t count);

#endif
