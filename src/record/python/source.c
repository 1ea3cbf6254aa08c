/* Chooses the processes that the sampler looks at. Without any, its thread is never started. */
#include "record/python/source.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "record/python/sampler.h"
#include "record/tree/account.h"
#include "record/tree/tree.h"

/*
 * A program of another name may have Python inside, or load it later. It is looked at when it has
 * used this much CPU, and again each time that has grown by the factor.
 */
#define FIRST_LOOK_CPU_NS (50 * NS_PER_MS)
enum {
    LOOK_FACTOR = 4
};

struct python {
    struct session *session;
    struct python_sampler *sampler;
    bool is_running, has_failed;
    int64_t offered_cpu_ns; /* of the tree, when it was last gone through */
};

/* A process has this once it has been offered to the sampler. */
struct offered {
    int64_t again_cpu_ns;
};

static const struct process_state_type offered_state = {.size = sizeof(struct offered)};

static bool is_python_name(const char *path)
{
    const char *name = text_base_name(path);

    return text_starts_with(name, "python") || text_starts_with(name, "pypy");
}

/* A script's process has the script's name, and the interpreter as its first argument. */
static bool is_named_python(const struct invocation *invocation)
{
    return invocation && (is_python_name(invocation->name) ||
                          (invocation->argv_size > 0 && is_python_name(invocation->argv)));
}

/* Whether its options end in -c, with code that is not what starts a spawned worker. */
static bool runs_argument(const struct invocation *invocation)
{
    if (!invocation || invocation->argv_size == 0)
        return false;
    const char *end = invocation->argv + invocation->argv_size, *before = invocation->argv;

    for (const char *word = before + strlen(before) + 1; word < end; word += strlen(word) + 1) {
        if (*before == '-' && before[1] != '-' && text_ends_with(before, "c"))
            return !text_starts_with(word, "from multiprocessing.") &&
                   !text_starts_with(word, "import sys;exec(eval(");
        if (*word != '-' && strcmp(before, "-X") != 0 && strcmp(before, "-W") != 0)
            break;
        before = word;
    }
    return false;
}

static void offer(struct python *python, struct process *process, int64_t cpu_ns)
{
    struct tree *tree = python->session->tree;
    struct offered *offered = process_ensure_state(process, &offered_state);

    if (!python->sampler && !python->has_failed)
        python->sampler = python_sampler_start(python->session, tree_proc(tree));
    python->has_failed = !python->sampler;
    if (python->has_failed && is_named_python(process->invocation))
        writer_warn(python->session->out,
                    "Python lines are missing, because runchart could not start a thread.");
    if (!offered || python->has_failed)
        return;
    offered->again_cpu_ns = MAX(cpu_ns * LOOK_FACTOR, FIRST_LOOK_CPU_NS);
    python_sampler_offer(python->sampler,
                         &(struct python_candidate){
                             process->pid, tree_task(tree, process), clock_now_ns(),
                             is_named_python(process->invocation), process->flags & TASK_FORKED,
                             runs_argument(process->invocation)});
}

static void python_process(void *state, enum process_event event, struct process *process)
{
    struct python *python = state;

    if (process_state(process, &offered_state) && python->sampler)
        python_sampler_drop(python->sampler, process->pid);
    process_drop_state(process, &offered_state);
    if (python->is_running && event != PROCESS_ENDED && !process->shares_memory &&
        is_named_python(process->invocation))
        offer(python, process, 0);
}

static void offer_due(struct python *python)
{
    int64_t tree_cpu_ns = account_total(python->session->tree).cpu_ns;

    /* A thousand sleepers need not be gone through at every tick. */
    if (tree_cpu_ns > 0 && tree_cpu_ns == python->offered_cpu_ns)
        return;
    python->offered_cpu_ns = tree_cpu_ns;
    TREE_EACH(process, python->session->tree) {
        const struct offered *offered = process_state(process, &offered_state);
        int64_t cpu_ns = known_or(account_own_usage(process).cpu_ns, 0);

        if (offered ? cpu_ns >= offered->again_cpu_ns
                    : cpu_ns >= FIRST_LOOK_CPU_NS ||
                          (!process->shares_memory && is_named_python(process->invocation)))
            offer(python, process, cpu_ns);
    }
}

static void python_launched(void *state)
{
    struct python *python = state;
    struct process *command = tree_find(python->session->tree, python->session->pid);

    python->is_running = true;
    if (command && is_named_python(command->invocation))
        offer(python, command, 0);
}

static void python_tick(void *state, int64_t now_ns UNUSED)
{
    struct python *python = state;

    python->is_running |= python->session->options->target == RECORD_PID;
    if (python->is_running && !known(python->session->end_ns))
        offer_due(python);
}

static void python_stop(void *state)
{
    struct python *python = state;

    python_sampler_stop(python->sampler);
    *python = (struct python){python->session};
}

static void python_close(void *state)
{
    python_stop(state);
    free(state);
}

static int python_open(struct session *session, void **state, struct error *err)
{
    const struct record_options *options = session->options;

    if (!options->python || strcmp(options->python, "off") == 0 ||
        options->target == RECORD_SYSTEM || tree_proc(session->tree) < 0 ||
        !tree_proc_is_real(session->tree))
        return 0;
    struct python *python = calloc(1, sizeof(*python));
    if (!python)
        return error_no_memory(err);
    python->session = session;
    *state = python;
    return 0;
}

const struct source python_source = {
    .name = "python",
    .open = python_open,
    .launched = python_launched,
    .tick = python_tick,
    .process = python_process,
    .stop = python_stop,
    .close = python_close,
};
