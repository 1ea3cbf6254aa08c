/* `repeated` and `loop`: the path went through many commands, one after another. */
#include "analyze/findings/rules.h"

enum {
    LEAST_RUNS = 3,
    MOST_FINDINGS = 2,
};

/* The rules here see a task with all below it as one command. */
struct commands {
    const struct evidence *evidence;
    uint32_t *outermost; /* by task: the command that it belongs to, or NO_ID */
};

static int commands_begin(const struct evidence *evidence, struct commands *out)
{
    *out = (struct commands){evidence, malloc(evidence->run->tasks.count * sizeof(uint32_t))};
    return out->outermost ? 0 : -ENOMEM;
}

static uint32_t command_above(const struct commands *commands, uint32_t id)
{
    uint32_t parent = commands->evidence->run->tasks.items[id].parent;

    return parent == NO_ID ? NO_ID : commands->outermost[parent];
}

/* Whether equal arguments are a sign of equal work. Much else takes its input another way. */
static bool is_comparable(const struct evidence *evidence, uint32_t id)
{
    const struct task *task = &evidence->run->tasks.items[id];
    enum program_role role = steps_program(evidence->steps, id)->role;
    bool has_operand = false;

    if (!task->argv || (task->flags & (TASK_FORKED | TASK_ARGV_CUT)) ||
        evidence->subtrees->path_ns[id] == 0 || role == ROLE_JOB_RUNNER || role == ROLE_SLEEP)
        return false;
    ARGUMENTS_EACH(word, task)
        has_operand |= *word != '-';
    return has_operand || role != ROLE_COMPRESSOR;
}

static bool key_of_repeated(const struct path_segment *segment, const void *context, uint64_t *key)
{
    const struct commands *commands = context;

    if (segment->task == NO_ID || commands->outermost[segment->task] == NO_ID)
        return false;
    *key = map_pointer_key(
        commands->evidence->run->tasks.items[commands->outermost[segment->task]].argv);
    return segment_is_open(commands->evidence, segment);
}

/* Replaces the finding's tasks with the commands that its part of the path went through. */
static void involve_commands(const struct commands *commands, path_key *key_of, uint64_t key,
                             struct finding *finding)
{
    const struct evidence *evidence = commands->evidence;
    uint32_t previous = NO_ID;
    uint64_t found;

    finding->tasks.count = 0;
    finding->step_count = 0;
    ARRAY_EACH(segment, &evidence->path->segments) {
        if (!key_of(segment, commands, &found) || found != key)
            continue;
        uint32_t id = commands->outermost[segment->task];
        if (steps_leader(evidence->steps, id) == previous)
            continue;
        previous = steps_leader(evidence->steps, id);
        finding->step_count++;
        top_tasks_offer(&finding->tasks, id, evidence->subtrees->path_ns[id]);
    }
}

/* Marks each task with the outermost command above it that `key_of` gives to several on the path.
 */
static int mark_commands(struct commands *commands, bool (*key_of)(const struct evidence *evidence,
                                                                   uint32_t id, uint64_t *key))
{
    const struct evidence *evidence = commands->evidence;
    struct map counts = {0};
    uint64_t key, count;
    bool ok = true;

    for (uint32_t id = 0; ok && id < evidence->run->tasks.count; id++)
        ok = !key_of(evidence, id, &key) || count_one(&counts, key, &count);
    for (uint32_t id = 0; ok && id < evidence->run->tasks.count; id++) {
        commands->outermost[id] = command_above(commands, id);
        if (commands->outermost[id] == NO_ID && key_of(evidence, id, &key) &&
            map_get(&counts, key, 0) >= LEAST_RUNS)
            commands->outermost[id] = id;
    }
    map_free(&counts);
    return ok ? 0 : -ENOMEM;
}

/* Workers that run side by side have equal arguments too, but hold the path only in part. */
static bool holds_the_path(const struct evidence *evidence, uint32_t id)
{
    return evidence->subtrees->path_ns[id] >
           task_duration_ns(&evidence->run->tasks.items[id]) / 4 * 3;
}

static bool key_of_arguments(const struct evidence *evidence, uint32_t id, uint64_t *key)
{
    *key = map_pointer_key(evidence->run->tasks.items[id].argv);
    return holds_the_path(evidence, id) && is_comparable(evidence, id);
}

static void judge_repeats(const struct evidence *evidence UNUSED, struct finding *finding)
{
    finding->saving_ns = finding->cost_ns - finding->cost_ns / MAX(finding->step_count, 1);
}

/* Children of one script that run the same program, where the script does not run jobs at once. */
static bool key_of_turn(const struct evidence *evidence, uint32_t id, uint64_t *key)
{
    uint32_t parent = evidence->run->tasks.items[id].parent;

    *key = map_pair_key(parent, steps_like(evidence->steps, id));
    return parent != NO_ID && holds_the_path(evidence, id) &&
           steps_program(evidence->steps, parent)->role != ROLE_JOB_RUNNER &&
           steps_program(evidence->steps, id)->role != ROLE_SLEEP;
}

static bool key_of_loop(const struct path_segment *segment, const void *context, uint64_t *key)
{
    const struct commands *commands = context;

    if (segment->task == NO_ID || commands->outermost[segment->task] == NO_ID)
        return false;
    *key = commands->evidence->run->tasks.items[commands->outermost[segment->task]].parent;
    return segment_is_open(commands->evidence, segment);
}

static void judge_loop(const struct evidence *evidence, struct finding *finding)
{
    uint32_t like = steps_like(evidence->steps, finding_task(finding));
    size_t count;
    const uint32_t *children = family_children(evidence->family, finding->work.other, &count);

    finding->work.job_count = finding->step_count;
    finding->step_count = 0;
    for (size_t i = 0; i < count; i++)
        finding->step_count += steps_like(evidence->steps, children[i]) == like &&
                               (i == 0 || steps_leader(evidence->steps, children[i]) !=
                                              steps_leader(evidence->steps, children[i - 1]));
    finding->saving_ns =
        finding->work.cores > SERIAL_CORES
            ? 0
            : MIN(saving_on_free_cores(evidence, finding->cost_ns, finding->work.cores),
                  finding->cost_ns - finding->tasks.values[0]);
}

/* How one of the two rules tells its commands, groups their time, and judges a group. */
struct command_rule {
    enum finding_kind kind;
    bool (*key_of_command)(const struct evidence *evidence, uint32_t id, uint64_t *key);
    path_key *key_of_segment;
    void (*judge)(const struct evidence *evidence, struct finding *finding);
};

static int apply(const struct evidence *evidence, const struct command_rule *rule,
                 finding_array *out)
{
    struct commands commands;
    path_part_array parts = {0};

    if (!has_path_of_processes(evidence))
        return 0;
    int rc = commands_begin(evidence, &commands);
    if (rc == 0)
        rc = mark_commands(&commands, rule->key_of_command);
    if (rc == 0)
        rc = path_add_up(evidence->path, evidence->steps, rule->key_of_segment, &commands, &parts);
    for (size_t i = 0; rc == 0 && i < MIN(parts.count, MOST_FINDINGS); i++) {
        uint64_t key = parts.items[i].key;
        struct finding finding = finding_of_part(rule->kind, &parts.items[i]);
        if (!worth_naming(evidence, finding.cost_ns))
            break;
        involve_commands(&commands, rule->key_of_segment, key, &finding);
        finding.work = (struct work_evidence){
            cores_during(evidence, rule->key_of_segment, &commands, key), UNKNOWN, 0,
            evidence->run->tasks.items[finding_task(&finding)].parent};
        rule->judge(evidence, &finding);
        if (!worth_advising(evidence, &finding))
            continue;
        explain_part(evidence, rule->key_of_segment, &commands, key);
        rc = findings_add(out, finding);
    }
    ARRAY_FREE(&parts);
    free(commands.outermost);
    return rc;
}

int find_repeated_commands(const struct evidence *evidence, finding_array *out)
{
    static const struct command_rule rule = {FINDING_REPEATED, key_of_arguments, key_of_repeated,
                                             judge_repeats};

    return apply(evidence, &rule, out);
}

int find_loops(const struct evidence *evidence, finding_array *out)
{
    static const struct command_rule rule = {FINDING_LOOP, key_of_turn, key_of_loop, judge_loop};

    return apply(evidence, &rule, out);
}
