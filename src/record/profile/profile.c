/* Chooses a profiler, and takes it through its steps. */
#include "record/profile/profile.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "record/profile/kept_output.h"
#include "record/profile/profiler.h"
#include "record/tree/tree.h"

enum {
    MOST_RATE_HZ = 10000,
    USUAL_COUNT = 4
};

/* --profile tries the first USUAL_COUNT in this order. The others have to be named. */
static const struct profiler *const profilers[] = {
#ifdef RUNCHART_POSIX
    &sample_profiler, &xctrace_profiler, &iprofiler_profiler,
    &pprof_profiler,  &perf_profiler,    &py_spy_profiler,
#else
    &builtin_profiler, &perf_profiler,    &pprof_profiler,     &py_spy_profiler,
    &sample_profiler,  &xctrace_profiler, &iprofiler_profiler,
#endif
};

static void close_profiling(void *state)
{
    struct profiling *profiling = state;

    if (!profiling)
        return;
    tool_close(&profiling->tool);
    if (profiling->state && profiling->profiler->close)
        profiling->profiler->close(profiling);
    kept_output_tidy(profiling);
    owners_free(&profiling->owners);
    free(profiling->state);
    free(profiling->program);
    free(profiling->output);
    free(profiling->viewed);
    free(profiling);
}

static int check(struct profiling *profiling, struct error *err)
{
    const struct profiler *profiler = profiling->profiler;

    if (profiling->options->target > profiler->reaches)
        return error_set(err, -EINVAL, "it cannot %s",
                         profiler->reaches == RECORD_COMMAND
                             ? "attach to a running process; give a command instead"
                             : "sample the whole system; give a command or --pid instead");
    if (profiler->program && !(profiling->program = file_find_program(profiler->program)))
        return error_set(err, -ENOENT, "%s is not on PATH; %s", profiler->program,
                         profiler->remedy);
    return profiler->probe ? profiler->probe(profiling, err) : 0;
}

/* Sets *out only if the profiler can be used. */
static int try_profiler(const struct profiler *profiler, const struct record_options *options,
                        bool named, struct profiling **out, struct error *err)
{
    struct profiling *profiling = calloc(1, sizeof(*profiling));

    if (!profiling)
        return error_no_memory(err);
    *profiling = (struct profiling){
        .profiler = profiler,
        .options = options,
        .named = named,
        .rate_hz = options->profile_rate_hz ? options->profile_rate_hz : profiler->usual_rate_hz,
        .state = calloc(1, profiler->state_size + 1),
    };
    int rc = profiling->state ? check(profiling, err) : error_no_memory(err);
    if (rc < 0)
        close_profiling(profiling);
    else
        *out = profiling;
    return rc;
}

void profile_describe(const struct record_options *options, struct buffer *out)
{
    bool has_default = false;

    for (size_t i = 0; i < COUNT_OF(profilers); i++) {
        struct profiling *profiling = NULL;
        struct error why;
        bool works = try_profiler(profilers[i], options, false, &profiling, &why) == 0;
        bool is_default = works && !has_default && i < USUAL_COUNT;

        buffer_printf(out, "%-10s %s\n%-10s %s", profilers[i]->name, profilers[i]->summary, "",
                      is_default ? "works here, and --profile takes it"
                      : works    ? "works here"
                                 : "unusable: ");
        if (!works)
            text_append_plain(out, why.message);
        buffer_putc(out, '\n');
        has_default |= is_default;
        close_profiling(profiling);
    }
}

static int refuse(const struct profiler *profiler, int rc, struct error *err)
{
    return rc < 0 ? error_prefix(err, rc, "cannot profile with %s", profiler->name) : 0;
}

static int choose_named(const struct record_options *options, struct profiling **out,
                        struct error *err)
{
    struct buffer names = {0};

    for (size_t i = 0; i < COUNT_OF(profilers); i++)
        if (strcmp(profilers[i]->name, options->profile) == 0)
            return refuse(profilers[i], try_profiler(profilers[i], options, true, out, err), err);
    for (size_t i = 0; i < COUNT_OF(profilers); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", profilers[i]->name);
    error_describe(err, "there is no profiler '%s', only %s; --profile=help says which work here",
                   options->profile, buffer_text(&names));
    buffer_free(&names);
    return -EINVAL;
}

static int choose_first(struct session *session, struct profiling **out, struct error *err)
{
    struct error first = {""}, later;

    for (size_t i = 0; i < USUAL_COUNT; i++) {
        if (try_profiler(profilers[i], session->options, false, out, i ? &later : &first) < 0)
            continue;
        if (i > 0)
            session_note(session, "cannot profile with %s: %s", profilers[0]->name, first.message);
        session_note(session, "profiling with %s at %" PRId64 " Hz", profilers[i]->name,
                     (*out)->rate_hz);
        return 0;
    }
    return error_set(err, -ENOENT, "no profiler works here, and --profile=help says why. %s: %s",
                     profilers[0]->name, first.message);
}

static int open_profiling(struct session *session, void **state, struct error *err)
{
    const struct record_options *options = session->options;
    struct profiling *profiling = NULL;

    if (!options->profile)
        return 0;
    if (options->profile_rate_hz > MOST_RATE_HZ)
        return error_set(err, -EINVAL, "--profile-rate can be at most %d", MOST_RATE_HZ);
    int rc = *options->profile ? choose_named(options, &profiling, err)
                               : choose_first(session, &profiling, err);
    if (!profiling)
        return rc;

    const struct profiler *profiler = profiling->profiler;
    profiling->session = session;
    if (profiler->suffix)
        rc = kept_output_choose(profiling, err);
    if (rc == 0 && profiler->prepare)
        rc = profiler->prepare(profiling, err);
    if (rc < 0)
        close_profiling(profiling);
    else
        *state = profiling;
    return refuse(profiler, rc, err);
}

static int attach(void *state, struct error *err)
{
    struct profiling *profiling = state;
    const struct profiler *profiler = profiling->profiler;
    struct run_writer *out = profiling->session->out;
    int rc = profiler->attach ? profiler->attach(profiling, err) : 0;

    writer_fact(out, NO_ID, FACT_PROFILER, "%s", profiler->name);
    writer_fact(out, NO_ID, "profile_rate_hz", "%" PRId64, profiling->rate_hz);
    return refuse(profiler, rc, err);
}

/* Once the command runs, it matters more than the profile. */
static void warn_if(struct profiling *profiling, int rc, const struct error *cause)
{
    if (rc < 0 && !profiling->failed)
        session_warn(profiling->session, "Profiling with %s failed: %s.", profiling->profiler->name,
                     cause->message);
    profiling->failed |= rc < 0;
}

static void tick(void *state, int64_t now_ns)
{
    struct profiling *profiling = state;
    const struct session *session = profiling->session;
    struct error cause;

    /* The first tick comes before a command's exec, and the last after its end. */
    if ((profiling->options->target == RECORD_COMMAND && now_ns <= session->start_ns) ||
        known(session->end_ns))
        return;
    if (profiling->profiler->tick && !profiling->failed)
        warn_if(profiling, profiling->profiler->tick(profiling, now_ns, &cause), &cause);
}

/* A profiler that waits for the exec need not wait for a tick as well. */
static void launched(void *state)
{
    tick(state, clock_now_ns());
}

static void follow_process(void *state, enum process_event event, struct process *process)
{
    struct profiling *profiling = state;
    struct error cause;

    if (event == PROCESS_ENDED)
        owners_add_ended(&profiling->owners, profiling->session->tree, process);
    if (event == PROCESS_EXECUTED && profiling->profiler->executed && !profiling->failed)
        warn_if(profiling, profiling->profiler->executed(profiling, process, &cause), &cause);
}

static void stop(void *state)
{
    struct profiling *profiling = state;
    const struct profiler *profiler = profiling->profiler;
    struct error cause;
    size_t live_count;

    tree_processes(profiling->session->tree, &live_count);
    profiling->has_run = true;
    profiling->left_running = live_count > 0;
    int rc = profiler->stop ? profiler->stop(profiling, &cause) : 0;
    if (rc == 0 && profiler->read)
        rc = profiler->read(profiling, &cause);
    warn_if(profiling, rc, &cause);
    if (profiler->read && profiling->sample_count == 0 && !profiling->failed)
        session_warn(profiling->session,
                     "%s took no samples: the run used too little CPU time for %" PRId64
                     " Hz. --profile-rate raises that.",
                     profiler->name, profiling->rate_hz);
    kept_output_announce(profiling);
}

const struct source profile_source = {
    .name = "profile",
    .open = open_profiling,
    .attach = attach,
    .launched = launched,
    .tick = tick,
    .process = follow_process,
    .stop = stop,
    .close = close_profiling,
};
