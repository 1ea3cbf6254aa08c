/* The sentences of the findings whose kind is `serial`. */
#include <inttypes.h>

#include "base/text.h"
#include "report/wording/sentences.h"

#define PARALLEL_CORES 1.5

/* " on one of 8 cores" */
static void say_one_core(struct buffer *text, const struct summary *summary)
{
    if (isnan(summary->timeline.core_limit))
        buffer_puts(text, " on one core");
    else
        buffer_printf(text, " on one of %s cores", units_number(summary->timeline.core_limit).text);
}

/* The program's remedy, with the run's cores for N. */
static void say_remedy(struct buffer *advice, const struct summary *summary, const char *remedy)
{
    for (const char *at = remedy; *at; at++) {
        if (at[0] == 'N' && (at[1] == '`' || at[1] == ' '))
            buffer_printf(advice, "%" PRId64, advised_cores(summary));
        else
            buffer_putc(advice, *at);
    }
}

static bool is_started_by_cmake(const struct summary *summary, uint32_t id)
{
    uint32_t parent = summary->run->tasks.items[id].parent;

    return parent != NO_ID && strcmp(summary->run->tasks.items[parent].name, "cmake") == 0;
}

void word_parallel_flag(struct buffer *text, struct buffer *advice, const struct summary *summary,
                        const struct finding *finding)
{
    const struct work_evidence *work = &finding->work;
    const struct program *program = steps_program(&summary->steps, finding_task(finding));

    say_subject(text, summary, finding);
    if (program->role == ROLE_JOB_RUNNER) {
        buffer_printf(text, " ran its %s jobs %s at a time for ", units_count(work->job_count).text,
                      work->jobs > 1 ? units_count(work->jobs).text : "one");
        say_length(text, summary, finding->cost_ns);
        buffer_printf(text, ", with %s cores to use",
                      units_number(summary->timeline.core_limit).text);
    } else {
        buffer_puts(text, " ran for ");
        say_length(text, summary, finding->cost_ns);
        say_one_core(text, summary);
        say_waiting_stage(text, summary, work->other);
    }
    buffer_putc(text, '.');
    buffer_puts(advice, "Run it in parallel: ");
    say_remedy(advice, summary, program->remedy);
    if (is_started_by_cmake(summary, finding_task(finding)))
        say_remedy(advice, summary, " or `cmake --build ... -j N`");
    buffer_puts(advice, program->role == ROLE_JOB_RUNNER ? ", if its jobs are independent."
                        : program->role == ROLE_TEST_RUNNER
                            ? ", if its tests or files are independent."
                            : ".");
}

static bool asks_for_cache(const struct task *configure)
{
    ARGUMENTS_EACH(word, configure)
        if (strcmp(word, "-C") == 0 || strcmp(word, "--config-cache") == 0 ||
            text_starts_with(word, "--cache-file"))
            return true;
    return false;
}

void word_configure(struct buffer *text, struct buffer *advice, const struct summary *summary,
                    const struct finding *finding)
{
    bool is_script = steps_program(&summary->steps, finding_task(finding))->role == ROLE_CONFIGURE;

    say_subject(text, summary, finding);
    buffer_puts(text, " took ");
    say_length(text, summary, finding->cost_ns);
    buffer_printf(text, " to configure the build, one check after another, in %s processes.",
                  units_count(finding->work.job_count + 1).text);
    if (!is_script)
        buffer_puts(advice, "Keep the build folder between builds, so that the checks are cached.");
    else if (asks_for_cache(&summary->run->tasks.items[finding_task(finding)]))
        buffer_puts(advice,
                    "Keep the configured tree, or at least its cache file, between builds.");
    else
        buffer_puts(advice,
                    "Keep the configured tree between builds, or cache part of the work with "
                    "`configure -C`.");
}

void word_loop(struct buffer *text, struct buffer *advice, const struct summary *summary,
               const struct finding *finding)
{
    const struct work_evidence *work = &finding->work;
    bool is_driver = steps_program(&summary->steps, work->other)->role == ROLE_COMPILER_DRIVER;

    say_task(text, summary, work->other);
    buffer_puts(text, " made ");
    say_subject(text, summary, finding);
    if (work->job_count > finding->step_count)
        buffer_printf(text, " and %s other commands",
                      units_count(work->job_count - finding->step_count).text);
    buffer_puts(text, " one after another, for ");
    say_length(text, summary, finding->cost_ns);
    say_one_core(text, summary);
    buffer_putc(text, '.');
    if (is_driver)
        buffer_printf(advice,
                      "Compile each file by itself, in parallel, as `make -j%" PRId64 "` does.",
                      advised_cores(summary));
    else
        buffer_printf(
            advice,
            "If they are independent, run them in parallel, such as with `xargs -P %" PRId64 "`.",
            advised_cores(summary));
}

void word_pipeline(struct buffer *text, struct buffer *advice, const struct summary *summary,
                   const struct finding *finding)
{
    say_subject(text, summary, finding);
    buffer_puts(text, " was the pipeline's slowest stage, and computed for ");
    say_length(text, summary, finding->cost_ns);
    say_one_core(text, summary);
    say_waiting_stage(text, summary, finding->work.other);
    buffer_putc(text, '.');
    buffer_puts(advice, "Speed up that stage, since the others only wait for it; if its input can "
                        "be split, run several of it in parallel.");
}

void word_late_start(struct buffer *text, struct buffer *advice, const struct summary *summary,
                     const struct finding *finding)
{
    const struct task *task = &summary->run->tasks.items[finding_task(finding)];

    say_task(text, summary, finding_task(finding));
    buffer_printf(
        text, " was the longest of %s like steps but started late, %s in, and ran alone for ",
        units_count(finding->work.job_count + 1).text, units_duration(task->start_ns).text);
    say_length(text, summary, finding->cost_ns);
    buffer_putc(text, '.');
    buffer_puts(advice, "If it does not need the others, start it first; or split it up.");
}

void word_uneven_workers(struct buffer *text, struct buffer *advice, const struct summary *summary,
                         const struct finding *finding)
{
    const struct task *task = &summary->run->tasks.items[finding_task(finding)];

    say_task(text, summary, finding_task(finding));
    if ((task->flags & TASK_FORKED) && known(task->pid))
        buffer_printf(text, " (pid %" PRId64 ")", task->pid);
    buffer_printf(text, ", one of %s like workers, went on alone for ",
                  units_count(finding->work.job_count + 1).text);
    say_length(text, summary, finding->cost_ns);
    buffer_puts(text, " after the rest had finished.");
    buffer_puts(advice,
                "Split its work into smaller pieces, so that the other workers can share it.");
}

static void say_pair(struct buffer *text, const struct summary *summary, const uint32_t ids[2])
{
    const struct task *tasks = summary->run->tasks.items;
    bool are_alike =
        tasks[ids[0]].name == tasks[ids[1]].name && tasks[ids[0]].argv == tasks[ids[1]].argv;

    buffer_puts(text, are_alike ? ", mostly in two runs of " : ", mostly in ");
    say_task(text, summary, ids[0]);
    if (!are_alike) {
        buffer_puts(text, " and ");
        say_task(text, summary, ids[1]);
    }
}

static void say_workers(struct buffer *text, const struct summary *summary,
                        const struct finding *finding)
{
    const struct serial_evidence *serial = &finding->serial;

    if (serial->workers == WORKERS_ONE) {
        buffer_puts(text, ", in ");
        say_task(text, summary, finding_task(finding));
    } else if (serial->workers == WORKERS_TWO) {
        say_pair(text, summary, finding->tasks.ids);
    } else if (serial->workers == WORKERS_MANY) {
        buffer_printf(text, ", in %s %s", units_count(serial->count).text,
                      summary->totals.main_kind == TASK_PROCESS ? "processes" : "tasks");
        if (serial->ancestor != NO_ID) {
            buffer_puts(text, " under ");
            say_task(text, summary, serial->ancestor);
        }
        if (serial->ancestor != serial->leader) {
            buffer_puts(text, ", led by ");
            say_task(text, summary, serial->leader);
        }
    }
}

/* Whether a build tool started the task that would have run others beside it, if it could. */
static bool is_scheduled(const struct summary *summary, uint32_t id)
{
    const struct task *tasks = summary->run->tasks.items;

    for (int level = 0; id != NO_ID && level < 4; level++, id = tasks[id].parent) {
        const struct program *program = steps_program(&summary->steps, id);
        if (program->role != ROLE_JOB_RUNNER)
            continue;
        int64_t jobs = program_jobs(program, &tasks[id]);
        return known(jobs) ? jobs != 1 : program->is_parallel;
    }
    return false;
}

static const char *serial_advice(const struct summary *summary, const struct finding *finding)
{
    uint32_t id = finding_task(finding);
    enum program_role role = steps_program(&summary->steps, id)->role;

    if (id != NO_ID && strcmp(summary->run->tasks.items[id].name, "lto1") == 0)
        return "Link with `-flto=auto`, so that link-time optimization runs in parallel.";
    if (id != NO_ID && finding->serial.workers == WORKERS_ONE &&
        build_step_advice(&summary->run->tasks.items[id]))
        return build_step_advice(&summary->run->tasks.items[id]);
    if (role == ROLE_INSTALLER)
        return "Keep the installed packages between runs, or at least the installer's cache.";
    if (role == ROLE_LINKER)
        return "Try a parallel linker, with `-fuse-ld=mold` or `-fuse-ld=lld`, or link less debug "
               "information.";
    if (finding->serial.cores_before >= PARALLEL_CORES)
        return "One of its threads went on alone: split the work into smaller pieces, start the "
               "largest first, or make that last part parallel too.";
    if (id != NO_ID && strcmp(summary->run->tasks.items[id].name, "rustc") == 0)
        return "In Cargo's profile, turn `lto` off and raise `codegen-units`, so that one crate "
               "uses more cores; or split the crate.";
    if (finding->serial.workers == WORKERS_MANY || finding->serial.workers == WORKERS_TWO)
        return is_scheduled(summary, id)
                   ? "The build tool had cores to spare, so these steps probably depend on each "
                     "other: drop a dependency that is not needed, or speed up the longest."
                   : "If these steps do not depend on each other, run them in parallel or beside "
                     "the rest.";
    if (role == ROLE_COMPILER || role == ROLE_COMPILER_DRIVER)
        return "Split that source up, or start it sooner if nothing prevents that.";
    return "Speed that step up, split it, or run it beside the others if they do not depend on it.";
}

void word_serial(struct buffer *text, struct buffer *advice, const struct summary *summary,
                 const struct finding *finding)
{
    const struct serial_evidence *serial = &finding->serial;
    const struct timeline *timeline = &summary->timeline;

    say_length(text, summary, finding->cost_ns);
    if (timeline->cores_source == TIMELINE_TASKS)
        buffer_printf(text, " with one %s at a time, where up to %s ran at once",
                      summary->totals.main_kind == TASK_SPAN ? "thread" : "task",
                      units_number(curve_whole_stats(&timeline->cores).max).text);
    else if (serial->cores < 0.5)
        buffer_puts(text, " with one process at a time");
    else
        say_one_core(text, summary);
    say_workers(text, summary, finding);
    if (serial->cores_before >= PARALLEL_CORES)
        buffer_printf(text, ", which had used %.1f cores until then", serial->cores_before);
    if (serial->hottest_function)
        buffer_printf(text, "; the hottest function is `%s` (%.0f%% of the samples)",
                      serial->hottest_function, serial->hottest_pct);
    buffer_putc(text, '.');
    buffer_puts(advice, serial_advice(summary, finding));
}
