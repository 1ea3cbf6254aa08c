#include "analyze/tasks/steps.h"

#include "analyze/tasks/label.h"
#include "base/text.h"

struct sorting {
    struct steps *steps;
    struct map programs;     /* by name, or by the hash of a script's */
    struct map likes;        /* by the hash of what makes tasks alike */
    uint32_t *last_compiler; /* by driver, or 0 */
};

static bool runs_scripts(const struct program *program)
{
    return program->role == ROLE_SHELL || program->role == ROLE_INTERPRETER;
}

static const struct program *look_up(struct sorting *sorting, uint64_t key, const char *name)
{
    const uint64_t *index = map_find(&sorting->programs, key);

    if (index)
        return &known_programs[*index];
    const struct program *program = program_named(name);
    map_put(&sorting->programs, key, (uint64_t)(program - known_programs));
    return program;
}

/* The extension of a build step's output, with its dot; or NULL. */
static const char *extension_of(const struct task *task)
{
    return strrchr(text_base_name(task->name), '.');
}

/* ".o" and "compile" say little, so such steps are alike only within one target or crate. */
static const char *target_of(const struct task *task)
{
    return task->category && !text_starts_with(task->category, "do_") ? task->group : NULL;
}

static uint64_t likeness_of_step(const struct task *task)
{
    const char *extension = extension_of(task);

    if (task->category)
        return map_pointer_key(task->category) ^ hash_number(map_pointer_key(target_of(task)));
    return extension ? hash_bytes(extension, strlen(extension)) : map_pointer_key(task->name);
}

/* Notes the task's program, and returns what it shares with the tasks that are like it. */
static uint64_t identify(struct sorting *sorting, uint32_t id)
{
    const struct task *task = &sorting->steps->run->tasks.items[id];
    uint64_t likeness = map_pointer_key(task->name);

    if (task->kind != TASK_PROCESS)
        return task->kind == TASK_BUILD_STEP ? likeness_of_step(task) : likeness;
    const struct program *program = look_up(sorting, likeness, task->name);
    const char *script = runs_scripts(program) ? program_script(task) : NULL;
    if (script) {
        likeness = hash_bytes(script, strlen(script));
        const struct program *scripted = look_up(sorting, likeness, script);
        program =
            scripted->remedy || scripted->role == ROLE_CONFIGURE || scripted->role == ROLE_GENERATOR
                ? scripted
                : program;
    }
    /* A fork of a script is a subshell or a worker, and no second run of the script. */
    if ((task->flags & TASK_FORKED) && program->role != ROLE_SHELL)
        program = known_programs;
    sorting->steps->programs[id] = (uint8_t)(program - known_programs);
    return likeness;
}

static bool is_wrapper(enum program_role role)
{
    return role == ROLE_COMPILER_DRIVER || role == ROLE_LINK_WRAPPER;
}

/* An assembler joins the compiler before it, and a wrapper joins the busiest of what it started. */
static void join_toolchain(struct sorting *sorting, uint32_t id)
{
    struct steps *steps = sorting->steps;
    const struct task *tasks = steps->run->tasks.items;
    enum program_role role = steps_program(steps, id)->role;
    uint32_t parent = tasks[id].parent;

    if (!is_wrapper(steps_program(steps, parent)->role))
        return;
    if (role == ROLE_ASSEMBLER && sorting->last_compiler[parent])
        steps->leaders[id] = sorting->last_compiler[parent];
    if (role != ROLE_COMPILER && role != ROLE_LINKER && role != ROLE_COMPILER_DRIVER)
        return;
    for (int level = 0; level < 2 && is_wrapper(steps_program(steps, parent)->role); level++) {
        uint32_t *leader = &steps->leaders[parent];
        if (*leader == parent || tasks[*leader].cpu_ns < tasks[id].cpu_ns)
            *leader = id;
        parent = tasks[parent].parent;
    }
    if (role == ROLE_COMPILER)
        sorting->last_compiler[tasks[id].parent] = id;
}

int steps_build(const struct run *run, struct steps *out)
{
    size_t count = run->tasks.count;
    struct sorting sorting = {out, .last_compiler = calloc(count + 1, sizeof(uint32_t))};

    *out = (struct steps){run, malloc((count + 1) * sizeof(uint32_t)),
                          malloc((count + 1) * sizeof(uint32_t)), calloc(count + 1, 1)};
    bool ok = out->leaders && out->likes && out->programs && sorting.last_compiler;
    for (uint32_t id = 0; ok && id < count; id++) {
        const uint64_t *first = map_ensure(&sorting.likes, identify(&sorting, id), id);
        out->leaders[id] = id;
        out->likes[id] = first ? (uint32_t)*first : id;
        ok = first != NULL;
        join_toolchain(&sorting, id);
    }
    map_free(&sorting.programs);
    map_free(&sorting.likes);
    free(sorting.last_compiler);
    return ok ? 0 : -ENOMEM;
}

void steps_free(struct steps *steps)
{
    free(steps->leaders);
    free(steps->likes);
    free(steps->programs);
    *steps = (struct steps){0};
}

bool steps_configures(const struct steps *steps, uint32_t id)
{
    static const char *const other_uses[] = {"--build", "--install", "--workflow",
                                             "-E",      "-P",        "compile",
                                             "install", "test",      "--internal"};
    const struct task *task = &steps->run->tasks.items[id];

    if (steps_program(steps, id)->role != ROLE_GENERATOR)
        return steps_program(steps, id)->role == ROLE_CONFIGURE;
    ARGUMENTS_EACH(word, task)
        for (size_t i = 0; i < COUNT_OF(other_uses); i++)
            if (strcmp(word, other_uses[i]) == 0)
                return false;
    return task->argv != NULL;
}

void steps_append_like_name(const struct steps *steps, struct buffer *out, uint32_t id)
{
    const struct task *task = &steps->run->tasks.items[steps_leader(steps, id)];

    if (task->kind == TASK_BUILD_STEP && target_of(task))
        buffer_printf(out, "%s%s%s", target_of(task), *task->category == '.' ? "/*" : " ",
                      task->category);
    else if (task->kind == TASK_BUILD_STEP && task->category)
        buffer_puts(out, task->category);
    else if (task->kind == TASK_BUILD_STEP && extension_of(task))
        buffer_printf(out, "*%s", extension_of(task));
    else if (task->kind == TASK_PROCESS && runs_scripts(program_named(task->name)) &&
             program_script(task))
        task_label(out, task);
    else
        buffer_puts(out, task->name);
}
