/* `parallel-flag` and `configure`: a known program used one core where it could use more. */
#include "analyze/findings/rules.h"

enum {
    LEAST_JOBS = 2,
    MOST_FINDINGS = 3,
};

static bool uses_the_path(const struct evidence *evidence, uint32_t id)
{
    const struct task *task = &evidence->run->tasks.items[id];
    int64_t path_ns = evidence->subtrees->path_ns[id];

    return worth_naming(evidence, path_ns) && path_ns >= task_duration_ns(task) / 2 &&
           explained_share(evidence, task->start_ns, task->end_ns) < 0.9;
}

static struct finding finding_of_tool(const struct evidence *evidence, enum finding_kind kind,
                                      uint32_t id)
{
    const struct task *task = &evidence->run->tasks.items[id];
    struct finding finding = {kind, task->start_ns, task->end_ns, evidence->subtrees->path_ns[id],
                              .step_count = 1};

    top_tasks_offer(&finding.tasks, id, INT64_MAX);
    finding.work = (struct work_evidence){
        curve_stats(&evidence->timeline->cores, task->start_ns, task->end_ns).mean,
        program_jobs(steps_program(evidence->steps, id), task), 0, NO_ID};
    return finding;
}

/* Counts the jobs of a runner and of those that it starts, and sums their durations. */
static int64_t add_up_jobs(const struct evidence *evidence, uint32_t runner,
                           struct finding *finding)
{
    const struct run *run = evidence->run;
    int64_t busy_ns = 0;

    for (uint32_t id = runner + 1; id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        if (steps_program(evidence->steps, task->parent)->role != ROLE_JOB_RUNNER ||
            !task_is_under(run, id, runner))
            continue;
        /* A runner that is itself a job waits while its own jobs run. */
        int64_t inner_ns = 0;
        size_t count;
        const uint32_t *children = family_children(evidence->family, id, &count);
        bool is_runner = steps_program(evidence->steps, id)->role == ROLE_JOB_RUNNER;
        for (size_t i = 0; i < count; i++)
            if (is_runner || steps_program(evidence->steps, children[i])->role == ROLE_JOB_RUNNER)
                inner_ns += task_duration_ns(&run->tasks.items[children[i]]);
        if (inner_ns > task_duration_ns(task) / 2)
            continue;
        busy_ns += task_duration_ns(task);
        finding->work.job_count++;
        top_tasks_offer(&finding->tasks, steps_leader(evidence->steps, id), task_duration_ns(task));
    }
    return busy_ns;
}

/* Fills in the saving of a job runner that ran one job at a time, or far fewer than it has cores.
 */
static void judge_runner(const struct evidence *evidence, uint32_t id, struct finding *finding)
{
    const struct subtrees *subtrees = evidence->subtrees;
    double limit = evidence->timeline->core_limit, jobs = known_to_double(finding->work.jobs);
    double at_once =
        (double)add_up_jobs(evidence, id, finding) / (double)(finding->end_ns - finding->start_ns);
    /* Ninja and cargo are parallel unless told not to be, so alone they follow their dependencies.
     */
    bool is_held = known(finding->work.jobs)
                       ? jobs >= 1 && jobs <= limit / 2 + 0.5 && at_once >= 0.8 * jobs
                       : !steps_program(evidence->steps, id)->is_parallel && at_once <= 1.05;

    if (is_held && finding->work.job_count >= LEAST_JOBS && finding->work.cores < 0.75 * limit)
        finding->saving_ns =
            finding->cost_ns -
            MAX(subtrees->least_ns[id], (int64_t)((double)subtrees->work_ns[id] / limit));
}

/* What an earlier finding has explained, such as a test's sleep, has a better remedy. */
static int64_t test_runner_saving_ns(const struct evidence *evidence, const struct finding *finding)
{
    double open = 1 - explained_share(evidence, finding->start_ns, finding->end_ns);

    return saving_on_free_cores(evidence, (int64_t)(open * (double)finding->cost_ns),
                                finding->work.cores);
}

/* A make under another shares its job slots, and MAKEFLAGS can give them too. */
static bool is_told_elsewhere(const struct evidence *evidence, uint32_t id)
{
    const struct run *run = evidence->run;
    const char *flags = run_fact(run, NO_ID, FACT_SETTING_PREFIX "MAKEFLAGS");
    const struct program *program = steps_program(evidence->steps, id);

    if (program == program_named("make") && flags && strcmp(flags, "-j1") != 0)
        return true;
    for (int level = 0; level < 16 && (id = run->tasks.items[id].parent) != NO_ID; level++)
        if (steps_program(evidence->steps, id)->role == ROLE_JOB_RUNNER &&
            (steps_program(evidence->steps, id) == program || program == program_named("make")))
            return true;
    return false;
}

static int add_explained(const struct evidence *evidence, const struct finding *finding,
                         finding_array *out)
{
    if (!worth_advising(evidence, finding))
        return 0;
    explain_between(evidence, finding->start_ns, finding->end_ns);
    return findings_add(out, *finding);
}

int find_serial_runners(const struct evidence *evidence, finding_array *out)
{
    size_t first = out->count;
    int rc = 0;

    if (!evidence->subtrees->path_ns || !(evidence->timeline->core_limit >= 1.5))
        return 0;
    for (uint32_t id = 0; rc == 0 && id < evidence->run->tasks.count; id++) {
        enum program_role role = steps_program(evidence->steps, id)->role;
        if ((role != ROLE_JOB_RUNNER && role != ROLE_TEST_RUNNER) || !uses_the_path(evidence, id))
            continue;
        struct finding finding = finding_of_tool(evidence, FINDING_PARALLEL_FLAG, id);
        if (role == ROLE_JOB_RUNNER &&
            (known(finding.work.jobs) || !is_told_elsewhere(evidence, id)))
            judge_runner(evidence, id, &finding);
        else if (role == ROLE_TEST_RUNNER && known_or(finding.work.jobs, 1) == 1 &&
                 finding.work.cores <= SERIAL_CORES)
            finding.saving_ns = test_runner_saving_ns(evidence, &finding);
        rc = add_explained(evidence, &finding, out);
    }
    return rc < 0 ? rc : keep_costliest(out, first, MOST_FINDINGS);
}

static int64_t count_descendants(const struct run *run, uint32_t ancestor)
{
    int64_t count = 0;

    for (uint32_t id = ancestor + 1; id < run->tasks.count; id++)
        count += task_is_under(run, id, ancestor);
    return count;
}

int find_serial_configure(const struct evidence *evidence, finding_array *out)
{
    size_t first = out->count;
    int rc = 0;

    for (uint32_t id = 0; rc == 0 && evidence->subtrees->path_ns && id < evidence->run->tasks.count;
         id++) {
        if (!steps_configures(evidence->steps, id) || !uses_the_path(evidence, id))
            continue;
        struct finding finding = finding_of_tool(evidence, FINDING_CONFIGURE, id);
        finding.saving_ns = finding.work.cores > SERIAL_CORES + 0.2 ? 0 : finding.cost_ns;
        finding.work.job_count = count_descendants(evidence->run, id);
        rc = add_explained(evidence, &finding, out);
    }
    return rc < 0 ? rc : keep_costliest(out, first, MOST_FINDINGS);
}

static bool key_of_compressor(const struct path_segment *segment, const void *context,
                              uint64_t *key)
{
    const struct evidence *evidence = context;
    const struct program *program = steps_program(evidence->steps, segment->task);

    if (program->role != ROLE_COMPRESSOR || !program->remedy ||
        !segment_is_open_work(evidence, segment))
        return false;
    const struct task *task = &evidence->run->tasks.items[segment->task];
    *key = steps_like(evidence->steps, segment->task);
    return known_or(program_jobs(program, task), 1) == 1 && !program_unpacks(task) &&
           (double)task->cpu_ns <= 1.15 * (double)task_duration_ns(task);
}

int find_serial_compressors(const struct evidence *evidence, finding_array *out)
{
    path_part_array parts = {0};
    int rc = path_add_up(evidence->path, evidence->steps, key_of_compressor, evidence, &parts);

    for (size_t i = 0; rc == 0 && i < MIN(parts.count, MOST_FINDINGS); i++) {
        const struct path_part *part = &parts.items[i];
        struct finding finding = finding_of_part(FINDING_PARALLEL_FLAG, part);
        double cores = cores_during(evidence, key_of_compressor, evidence, part->key);
        finding.work =
            (struct work_evidence){cores, UNKNOWN, 0, find_waiting_stage(evidence, &finding)};
        finding.saving_ns = saving_on_free_cores(evidence, finding.cost_ns, cores);
        bool ran_side_by_side = part->step_count > 1 && cores > SERIAL_CORES;
        if (!worth_advising(evidence, &finding) || ran_side_by_side ||
            cores > 0.8 * evidence->timeline->core_limit)
            continue;
        explain_part(evidence, key_of_compressor, evidence, part->key);
        rc = findings_add(out, finding);
    }
    ARRAY_FREE(&parts);
    return rc;
}
