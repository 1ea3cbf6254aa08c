#include "record/python/sampler.h"

#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "record/python/interpreter.h"
#include "record/python/pace.h"
#include "record/python/target.h"

/* How long a process that has Python's name may take to load it, and the first pause meanwhile. */
#define LOADING_NS (2 * NS_PER_S)
#define FIRST_LOOK_NS (5 * NS_PER_MS)
#define STOP_PATIENCE_S 1

enum {
    /* The kernel may log each refusal, so the sampler gives up where it meets nothing else. */
    MOST_REFUSALS = 8,
    MANY_PROCESSES = 4, /* from which a lower rate is worth a warning */
};

struct request {
    struct python_candidate candidate;
    bool drops;
};

enum progress {
    LOOKING,
    SAMPLING,
    GIVEN_UP
};

struct followed {
    struct python_candidate candidate;
    enum progress progress;
    int64_t offered_ns, look_ns;
    struct target target;
};

typedef ARRAY(struct request) request_array;

struct python_sampler {
    pthread_t thread;
    pthread_mutex_t lock; /* over the next four */
    pthread_cond_t changed;
    request_array requests;
    bool is_idle, is_stopping;
    struct wait_query query;

    /* The thread's own. */
    struct reader_shared shared;
    struct interpreter_files interpreters;
    struct proc_files files;
    ARRAY(struct followed *) processes;
    struct map process_by_pid;
    struct python_pace pace;
    size_t most_sampled, refusals;
};

static void forget(struct python_sampler *sampler, size_t index)
{
    struct followed *process = sampler->processes.items[index];
    struct followed *last = sampler->processes.items[--sampler->processes.count];

    sampler->processes.items[index] = last;
    *map_find(&sampler->process_by_pid, (uint64_t)last->candidate.pid) = index;
    map_remove(&sampler->process_by_pid, (uint64_t)process->candidate.pid);
    if (process->progress == SAMPLING)
        target_end(&process->target);
    free(process);
}

static void take_request(struct python_sampler *sampler, const struct request *request,
                         int64_t now_ns)
{
    const struct python_candidate *candidate = &request->candidate;
    const uint64_t *index = map_find(&sampler->process_by_pid, (uint64_t)candidate->pid);

    if (index && request->drops)
        forget(sampler, *index);
    if (index || request->drops || (sampler->refusals >= MOST_REFUSALS && !sampler->most_sampled))
        return;
    struct followed *process = calloc(1, sizeof(*process));
    if (!process || !ARRAY_RESERVE(&sampler->processes, sampler->processes.count + 1) ||
        !map_put(&sampler->process_by_pid, (uint64_t)candidate->pid, sampler->processes.count)) {
        free(process);
        return;
    }
    sampler->processes.items[sampler->processes.count++] = process;
    *process = (struct followed){
        *candidate, LOOKING, now_ns, now_ns,
        .target = {candidate->pid, candidate->task, candidate->forked,
                   .reader = {&sampler->shared, .runs_argument = candidate->runs_argument},
                   .files = &sampler->files, .query = &sampler->query}};
}

static void explain(struct python_sampler *sampler, enum interpreter_verdict verdict,
                    const char *name)
{
    char sentence[160] = "Python lines are missing, because the kernel does not let runchart read "
                         "the interpreter's memory.";

    if (verdict == INTERPRETER_UNSUPPORTED)
        snprintf(sentence, sizeof(sentence),
                 "Python lines are missing for %s: runchart reads 64-bit CPython 3.9 to 3.14.",
                 name);
    python_output_warn(&sampler->shared.output, sentence);
}

/* False if it is not an interpreter, and is not about to become one. */
static bool look(struct python_sampler *sampler, struct followed *process, int64_t now_ns,
                 int64_t period_ns)
{
    const struct python_candidate *candidate = &process->candidate;
    struct interpreter_name name;

    sampler->shared.remote.pid = candidate->pid;
    sampler->shared.remote.refused = false;
    enum interpreter_verdict verdict =
        interpreter_find(&sampler->interpreters, &process->target.reader, &name);
    if (verdict == INTERPRETER_NONE) {
        process->look_ns = now_ns + MAX((now_ns - process->offered_ns) / 2, FIRST_LOOK_NS);
        return candidate->named_python && now_ns - process->offered_ns < LOADING_NS;
    }
    process->progress = verdict == INTERPRETER_READABLE ? SAMPLING : GIVEN_UP;
    if (verdict == INTERPRETER_READABLE) {
        target_begin(&process->target, MAX(candidate->start_ns, now_ns - period_ns));
        python_output_fact(&sampler->shared.output, FACT_PYTHON_VERSION,
                           name.text + strlen("Python "));
    } else if (*name.text || candidate->named_python) {
        sampler->refusals += verdict == INTERPRETER_REFUSED;
        explain(sampler, verdict, name.text);
    }
    return true;
}

/* Returns whether it was at work. A process can shut the recorder out at any time. */
static bool sample(struct python_sampler *sampler, struct followed *process, int64_t period_ns)
{
    sampler->shared.remote.refused = false;
    bool has_run = target_sample(&process->target, clock_now_ns(), period_ns);

    if (sampler->shared.remote.refused) {
        target_end(&process->target);
        process->progress = GIVEN_UP;
        explain(sampler, INTERPRETER_REFUSED, "");
    }
    return has_run;
}

struct round {
    size_t sampled, busy, looking;
};

static struct round take_round(struct python_sampler *sampler, int64_t period_ns)
{
    struct round round = {0};
    int64_t now_ns = clock_now_ns();

    for (size_t i = sampler->processes.count; i-- > 0;) {
        struct followed *process = sampler->processes.items[i];

        if (process->progress == LOOKING && now_ns >= process->look_ns &&
            !look(sampler, process, now_ns, period_ns)) {
            forget(sampler, i);
            continue;
        }
        if (process->progress == SAMPLING)
            round.busy += sample(sampler, process, period_ns);
        round.sampled += process->progress == SAMPLING;
        round.looking += process->progress == LOOKING;
    }
    sampler->most_sampled = MAX(sampler->most_sampled, round.sampled);
    return round;
}

/* Sleeps until the time, or if that is UNKNOWN until a request. False if it is to stop. */
static bool take_requests(struct python_sampler *sampler, int64_t at_ns)
{
    struct timespec deadline = clock_to_timespec(known_or(at_ns, 0));

    pthread_mutex_lock(&sampler->lock);
    sampler->is_idle = !known(at_ns);
    while (!sampler->is_stopping && sampler->is_idle && sampler->requests.count == 0)
        pthread_cond_wait(&sampler->changed, &sampler->lock);
    while (!sampler->is_stopping && !sampler->is_idle &&
           pthread_cond_timedwait(&sampler->changed, &sampler->lock, &deadline) == 0)
        continue;
    request_array requests = sampler->requests;
    bool goes_on = !sampler->is_stopping;
    sampler->requests = (request_array){0};
    sampler->is_idle = false;
    pthread_mutex_unlock(&sampler->lock);

    ARRAY_EACH(request, &requests)
        take_request(sampler, request, clock_now_ns());
    ARRAY_FREE(&requests);
    return goes_on;
}

static void state_rate(struct python_sampler *sampler)
{
    double rate_hz = python_pace_rate_hz(&sampler->pace),
           wanted_hz = python_pace_wanted_rate_hz(&sampler->pace);
    char text[200];

    if (sampler->most_sampled == 0)
        return;
    snprintf(text, sizeof(text), "%.3g", rate_hz);
    python_output_fact(&sampler->shared.output, FACT_PYTHON_RATE_HZ, text);
    snprintf(text, sizeof(text),
             "With up to %zu Python processes, their lines were sampled %.2g times a second "
             "instead of %.3g, to stay within %.2g%% of a core.",
             sampler->most_sampled, rate_hz, wanted_hz,
             100 * python_pace_core_share(&sampler->pace));
    if (sampler->most_sampled >= MANY_PROCESSES && rate_hz < wanted_hz / 2 &&
        !sampler->pace.with_native)
        python_output_warn(&sampler->shared.output, text);
}

static void *serve(void *context)
{
    struct python_sampler *sampler = context;
    int64_t next_ns = UNKNOWN, period_ns = FIRST_LOOK_NS, cpu_ns = 0;

    pthread_setname_np(pthread_self(), "python lines");
    while (take_requests(sampler, next_ns)) {
        struct round round = take_round(sampler, period_ns);
        int64_t now_ns = clock_now_ns(), before_ns = cpu_ns;

        cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + sampler->query.cost_ns;
        if (round.sampled + round.looking == 0) {
            next_ns = UNKNOWN;
            continue;
        }
        period_ns = python_pace_advance(&sampler->pace, now_ns, cpu_ns - before_ns, round.busy);
        next_ns = now_ns + python_pace_pause_ns(&sampler->pace, period_ns);
    }
    while (sampler->processes.count > 0)
        forget(sampler, sampler->processes.count - 1);
    state_rate(sampler);
    return NULL;
}

static void destroy(struct python_sampler *sampler)
{
    reader_shared_free(&sampler->shared);
    interpreter_files_free(&sampler->interpreters);
    file_close(&sampler->files.proc);
    wait_query_free(&sampler->query);
    ARRAY_FREE(&sampler->processes);
    ARRAY_FREE(&sampler->requests);
    map_free(&sampler->process_by_pid);
    pthread_cond_destroy(&sampler->changed);
    free(sampler);
}

struct python_sampler *python_sampler_start(struct session *session, int proc)
{
    struct python_sampler *sampler = calloc(1, sizeof(*sampler));
    pthread_condattr_t monotonic;
    sigset_t all, saved;

    if (!sampler)
        return NULL;
    sampler->shared.remote.copy = remote_copy_process;
    sampler->shared.output = (struct python_output){PTHREAD_MUTEX_INITIALIZER, session->out};
    sampler->shared.sources.keep_quoted = session->options->keep_secrets;
    sampler->files.proc = fcntl(proc, F_DUPFD_CLOEXEC, 0);
    sampler->pace = (struct python_pace){clock_now_ns(), session->options->profile != NULL};
    pthread_mutex_init(&sampler->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&sampler->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    bool started = wait_query_open(&sampler->query, session) && sampler->files.proc >= 0 &&
                   pthread_create(&sampler->thread, NULL, serve, sampler) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (started)
        return sampler;
    wait_query_shut(&sampler->query);
    destroy(sampler);
    return NULL;
}

static void send_request(struct python_sampler *sampler, struct request request)
{
    pthread_mutex_lock(&sampler->lock);
    if (ARRAY_PUSH(&sampler->requests, request) && sampler->is_idle && !request.drops)
        pthread_cond_signal(&sampler->changed);
    pthread_mutex_unlock(&sampler->lock);
}

void python_sampler_offer(struct python_sampler *sampler, const struct python_candidate *candidate)
{
    send_request(sampler, (struct request){*candidate});
}

void python_sampler_drop(struct python_sampler *sampler, pid_t pid)
{
    send_request(sampler, (struct request){{pid}, .drops = true});
}

void python_sampler_stop(struct python_sampler *sampler)
{
    struct timespec deadline = clock_to_timespec(clock_read_ns(CLOCK_REALTIME));

    if (!sampler)
        return;
    pthread_mutex_lock(&sampler->lock);
    sampler->is_stopping = true;
    pthread_cond_signal(&sampler->changed);
    pthread_mutex_unlock(&sampler->lock);
    wait_query_shut(&sampler->query);
    deadline.tv_sec += STOP_PATIENCE_S;
    if (pthread_timedjoin_np(sampler->thread, NULL, &deadline) == 0) {
        destroy(sampler);
        return;
    }
    python_output_shut(&sampler->shared.output);
    pthread_detach(sampler->thread);
}
