#include "base/workers.h"

#include <signal.h>
#include <unistd.h>

#include "base/array.h"

size_t workers_capacity(void)
{
    long processors = sysconf(_SC_NPROCESSORS_ONLN);

    return (size_t)CLAMP(processors, 1, WORKERS_MOST);
}

void workers_open(struct workers *workers)
{
    *workers = (struct workers){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                PTHREAD_COND_INITIALIZER, .capacity = workers_capacity()};
}

/* Called with the lock, which it lets go of meanwhile. */
static void run_first(struct workers *workers)
{
    struct work *work = workers->first;

    workers->first = work->next;
    pthread_mutex_unlock(&workers->lock);
    work->run(work->context);
    pthread_mutex_lock(&workers->lock);
    work->is_pending = false;
    workers->pending_count--;
    pthread_cond_signal(&workers->done);
}

static void *serve(void *context)
{
    struct workers *workers = context;

    pthread_mutex_lock(&workers->lock);
    while (!workers->closing) {
        if (workers->first)
            run_first(workers);
        else
            pthread_cond_wait(&workers->queued, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

/* Signals stay with the caller. If no thread can be had, workers_wait does all the work. */
static void start_thread(struct workers *workers)
{
    sigset_t all, saved;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    if (pthread_create(&workers->threads[workers->thread_count], NULL, serve, workers) == 0)
        workers->thread_count++;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

void workers_add(struct workers *workers, struct work *work)
{
    pthread_mutex_lock(&workers->lock);
    workers->pending_count++;
    if (MIN(workers->pending_count, workers->capacity) > workers->thread_count + 1)
        start_thread(workers);
    work->is_pending = true;
    work->next = NULL;
    *(workers->first ? &workers->last->next : &workers->first) = work;
    workers->last = work;
    pthread_cond_signal(&workers->queued);
    pthread_mutex_unlock(&workers->lock);
}

void workers_wait(struct workers *workers, struct work *work)
{
    pthread_mutex_lock(&workers->lock);
    while (work->is_pending) {
        if (workers->first)
            run_first(workers);
        else
            pthread_cond_wait(&workers->done, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
}

void workers_close(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->closing = true;
    pthread_cond_broadcast(&workers->queued);
    pthread_mutex_unlock(&workers->lock);
    for (size_t i = 0; i < workers->thread_count; i++)
        pthread_join(workers->threads[i], NULL);
    pthread_cond_destroy(&workers->queued);
    pthread_cond_destroy(&workers->done);
    pthread_mutex_destroy(&workers->lock);
}

void workers_run_all(struct work *works, size_t count)
{
    struct workers workers;

    workers_open(&workers);
    for (size_t i = 0; i < count; i++)
        workers_add(&workers, &works[i]);
    for (size_t i = 0; i < count; i++)
        workers_wait(&workers, &works[i]);
    workers_close(&workers);
}
