#include "analyze/python/stacks.h"

#include <string.h>

#include "base/text.h"

struct activity_rule {
    const char *in_path;  /* a part of the file's path */
    const char *function; /* or NULL for any */
    unsigned activity;
};

static const struct activity_rule activity_rules[] = {
    {"importlib._bootstrap", "_find_and_load", ACTIVITY_IMPORT},
    {"importlib/_bootstrap.py", "_find_and_load", ACTIVITY_IMPORT},
    {"/multiprocessing/process.py", "_bootstrap", ACTIVITY_WORKER},
    {"/multiprocessing/spawn.py", "_main", ACTIVITY_WORKER | ACTIVITY_WORKER_SETUP},
    {"/multiprocess/process.py", "_bootstrap", ACTIVITY_WORKER},
    {"/multiprocessing/process.py", "start", ACTIVITY_WORKER_START},
    {"/multiprocessing/pool.py", "_terminate_pool", ACTIVITY_WORKER_START},
    {"/torch/utils/data/dataloader.py", "_get_iterator", ACTIVITY_WORKER_START},
    {"/torch/utils/data/dataloader.py", "_shutdown_workers", ACTIVITY_WORKER_START},
    {"/torch/utils/data/dataloader.py", "_get_data", ACTIVITY_LOADER_WAIT},
    {"/torch/utils/data/_utils/fetch.py", "fetch", ACTIVITY_LOADER_FETCH},
    {"/torch/utils/data/_utils/worker.py", "_worker_loop", ACTIVITY_LOADER_WORKER},
    {"/torch/serialization.py", "save", ACTIVITY_CHECKPOINT},
    {"/torch/distributed/checkpoint/state_dict_saver.py", NULL, ACTIVITY_CHECKPOINT},
    {"/safetensors/", "save_file", ACTIVITY_CHECKPOINT},
    {"/orbax/checkpoint/", "save", ACTIVITY_CHECKPOINT},
    {"/keras/", "save_model", ACTIVITY_CHECKPOINT},
    {"/keras/", "save_weights", ACTIVITY_CHECKPOINT},
    {"", "save_pretrained", ACTIVITY_CHECKPOINT},
    {"", "save_checkpoint", ACTIVITY_CHECKPOINT},
    {"", "_save_checkpoint", ACTIVITY_CHECKPOINT},
    {"/torch/distributed/distributed_c10d.py", NULL, ACTIVITY_COLLECTIVE},
    {"/horovod/", "synchronize", ACTIVITY_COLLECTIVE},
    {"/torch/autograd/__init__.py", "backward", ACTIVITY_BACKWARD},
    {"/asyncio/events.py", "_run", ACTIVITY_COROUTINE},
    {"/threading.py", "wait", ACTIVITY_STANDBY},
    {"/threading.py", "join", ACTIVITY_STANDBY},
};

/* mpi4py is compiled and leaves no frame, so its calls are known by the user's text. */
static bool calls_mpi(const char *source)
{
    static const char *const methods[] = {
        ".barrier(",   ".allreduce(", ".allgather(",  ".alltoall(",   ".bcast(",
        "comm.recv(",  "comm.send(",  "comm.reduce(", "comm.gather(", "comm.scatter(",
        "world.recv(", ".sendrecv(",  ".waitall("};

    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (strcasestr(source, methods[i]))
            return true;
    return false;
}

static unsigned activities_of(const struct python_line *line)
{
    unsigned activities = line->source && calls_mpi(line->source) ? ACTIVITY_COLLECTIVE : 0;

    for (size_t i = 0; i < COUNT_OF(activity_rules); i++) {
        const struct activity_rule *rule = &activity_rules[i];

        if ((!rule->function || strcmp(line->function, rule->function) == 0) &&
            strstr(line->file, rule->in_path))
            activities |= rule->activity;
    }
    return activities;
}

/* A comprehension or a lambda within one line is part of that line. */
static bool is_part_of(const struct python_line *line, const struct python_line *outer)
{
    return *line->function == '<' && line->file == outer->file && line->number == outer->number;
}

/* A decorator's function, whose name says nothing. */
static bool is_wrapper(const struct python_line *line)
{
    static const char *const parts[] = {"wrap", "inner", "decorat", "_call_impl", "new_f"};

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(line->function, parts[i]))
            return strcmp(line->function, "wrap") != 0;
    return false;
}

/* Code that a library executes has the same file name as that of `python -c`. */
static bool is_users(const struct python_line *line, const struct python_stack_meaning *outer)
{
    return !(line->flags & PYTHON_LINE_LIBRARY) &&
           !((outer->activities & ACTIVITY_IMPORT) && strcmp(line->file, "<string>") == 0);
}

static struct python_stack_meaning
extend(const struct run *run, struct python_stack_meaning meaning, uint32_t id, unsigned activities)
{
    const struct python_line *lines = run->python_lines.items, *line = &lines[id];

    /* A fork has its parent's frames below its own, but they are not where its time goes. */
    if (activities & ACTIVITY_WORKER)
        meaning = (struct python_stack_meaning){NO_ID, NO_ID, NO_ID, NO_ID};
    meaning.activities |= activities;
    if ((meaning.activities & ACTIVITY_IMPORT) && strcmp(line->function, "<module>") == 0 &&
        (meaning.module == NO_ID || !(lines[meaning.module].flags & PYTHON_LINE_LIBRARY)))
        meaning.module = id;
    if (is_users(line, &meaning)) {
        if (meaning.own == NO_ID || !is_part_of(line, &lines[meaning.own]))
            meaning.own = id;
        meaning.callee = NO_ID;
    } else if (meaning.own != NO_ID && *line->file != '<' &&
               (meaning.callee == NO_ID || is_wrapper(&lines[meaning.callee]))) {
        meaning.callee = id;
    }
    if (meaning.own != NO_ID)
        meaning.shown = meaning.own;
    else if (meaning.shown == NO_ID || *line->file != '<')
        meaning.shown = id;
    return meaning;
}

struct python_stack_meaning *python_stack_meanings(const struct run *run)
{
    struct python_stack_meaning *meanings = calloc(run->python_stacks.count + 1, sizeof(*meanings));
    unsigned *activities = calloc(run->python_lines.count + 1, sizeof(*activities));

    if (!meanings || !activities) {
        free(meanings);
        free(activities);
        return NULL;
    }
    for (size_t id = 0; id < run->python_lines.count; id++)
        activities[id] = activities_of(&run->python_lines.items[id]);
    for (size_t id = 0; id < run->python_stacks.count; id++) {
        struct stack stack = run->python_stacks.items[id];
        struct python_stack_meaning outer = {NO_ID, NO_ID, NO_ID, NO_ID};

        meanings[id] = extend(run, stack.caller == NO_ID ? outer : meanings[stack.caller],
                              stack.frame, activities[stack.frame]);
    }
    free(activities);
    return meanings;
}

void python_append_place(struct buffer *out, const struct python_line *line)
{
    const char *name = text_base_name(line->file);

    /* Every package has files of these names. */
    if (name > line->file + 1 && text_starts_with(name, "__"))
        for (name--; name > line->file && name[-1] != '/';)
            name--;
    buffer_printf(out, "%s:%d", name, (int)line->number);
}

/* What follows the folder from which modules are imported, or else the file with its package. */
static const char *module_path(const char *file)
{
    const char *found = NULL;

    for (const char *at = file; (at = strchr(at, '/')); at++)
        if (text_starts_with(at, "/site-packages/") || text_starts_with(at, "/dist-packages/") ||
            (text_starts_with(at, "/python3") && strchr(at + 1, '/')))
            found = strchr(at + 1, '/') + 1;
    if (found)
        return found;
    found = text_base_name(file);
    if (found > file + 1 && strcmp(found, "__init__.py") == 0)
        for (found--; found > file && found[-1] != '/';)
            found--;
    return found;
}

void python_append_module(struct buffer *out, const struct python_line *line, bool whole)
{
    const char *path = text_starts_with(line->file, "<frozen ") ? line->file + strlen("<frozen ")
                                                                : module_path(line->file);
    size_t length = strlen(path);

    if (!whole)
        length = strcspn(path, "/.>");
    else if (text_ends_with(path, "/__init__.py"))
        length -= strlen("/__init__.py");
    else if (text_ends_with(path, ".py"))
        length -= strlen(".py");
    else if (text_ends_with(path, ">") && *path != '<')
        length--;
    for (size_t i = 0; i < length; i++)
        buffer_putc(out, (char)(path[i] == '/' ? '.' : path[i]));
}
