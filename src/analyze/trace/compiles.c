#include "analyze/trace/compiles.h"

#include <string.h>

#include "base/text.h"

/* A span that is open around the one being added. */
struct enclosing {
    uint32_t task;
    enum compiled_kind kind;
    size_t index; /* in the list of its kind, or SIZE_MAX if it is in none */
};

struct adding {
    const struct run *run;
    struct compiles *out;
    uint32_t compile;
    struct map indices[COMPILED_KIND_COUNT]; /* by name */
    struct map open_counts;                  /* by kind and index */
    ARRAY(struct enclosing) open;            /* headers and templates, outermost first */
    size_t depths[COMPILED_KIND_COUNT];
    struct buffer name;
};

static bool is_compile(const struct task *task)
{
    return task->kind == TASK_SPAN && *task->name == 'E' &&
           strcmp(task->name, "ExecuteCompiler") == 0;
}

bool run_has_compiles(const struct run *run)
{
    ARRAY_EACH(task, &run->tasks)
        if (is_compile(task))
            return true;
    return false;
}

static bool is_system_header(const char *path)
{
    static const char *const places[] = {"/usr/include/", "/include/c++/", "/lib/clang/",
                                         "/lib/gcc/",     "Windows Kits",  "\\MSVC\\"};

    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (strstr(path, places[i]))
            return true;
    return false;
}

/* "std::vector<int>::operator<<<char>" becomes "std::vector<…>::operator<<<…>". */
static const char *without_arguments(struct adding *adding, const char *name)
{
    static const char *const operators[] = {
        "operator<=>", "operator<<=", "operator>>=", "operator<<", "operator>>",
        "operator<=",  "operator>=",  "operator->",  "operator<",  "operator>"};

    buffer_clear(&adding->name);
    for (size_t depth = 0, length; *name; name += length) {
        length = 1;
        for (size_t i = 0; *name == 'o' && length == 1 && i < COUNT_OF(operators); i++)
            length = text_starts_with(name, operators[i]) ? strlen(operators[i]) : 1;
        depth -= *name == '>' && depth > 0;
        if (depth == 0)
            buffer_append(&adding->name, name, length);
        if (*name == '<' && depth++ == 0)
            buffer_puts(&adding->name, "…");
    }
    return adding->name.failed ? NULL
                               : pool_add_text(&adding->out->names, buffer_text(&adding->name));
}

/* The entry of the name, or NULL if memory ran out. */
static struct compiled *find_entry(struct adding *adding, enum compiled_kind kind, const char *name,
                                   uint32_t id)
{
    compiled_array *list = &adding->out->costliest[kind];
    const uint64_t *index =
        name ? map_ensure(&adding->indices[kind], map_pointer_key(name), list->count) : NULL;

    if (!index || (*index == list->count &&
                   !ARRAY_PUSH(list, (struct compiled){name, id, .last_compile = NO_ID})))
        return NULL;
    return &list->items[*index];
}

static void add_to_entry(const struct adding *adding, struct compiled *entry, uint32_t id,
                         bool is_inside_itself)
{
    const struct task *tasks = adding->run->tasks.items;

    entry->has_variants |= tasks[id].group != tasks[entry->task].group;
    if (task_duration_ns(&tasks[id]) > task_duration_ns(&tasks[entry->task]))
        entry->task = id;
    if (!is_inside_itself)
        entry->total_ns = known_sum(entry->total_ns, task_duration_ns(&tasks[id]));
    entry->count++;
    entry->compile_count += entry->last_compile != adding->compile;
    entry->last_compile = adding->compile;
}

static uint64_t open_key(struct enclosing span)
{
    return span.index * COMPILED_KIND_COUNT + span.kind;
}

/* A compile's spans come by start. */
static void close_ended(struct adding *adding, int64_t time_ns)
{
    while (adding->open.count > 0) {
        struct enclosing last = adding->open.items[adding->open.count - 1];

        if (adding->run->tasks.items[last.task].end_ns > time_ns)
            break;
        if (last.index != SIZE_MAX)
            --*map_find(&adding->open_counts, open_key(last));
        adding->depths[last.kind]--;
        adding->open.count--;
    }
}

static bool is_included_by_system(const struct adding *adding)
{
    const struct enclosing *last =
        adding->open.count > 0 ? &adding->open.items[adding->open.count - 1] : NULL;

    return last && last->kind == COMPILED_HEADER &&
           (last->index == SIZE_MAX ||
            is_system_header(adding->run->tasks.items[last->task].group));
}

static bool add_nested(struct adding *adding, enum compiled_kind kind, uint32_t id)
{
    const struct task *task = &adding->run->tasks.items[id];
    struct enclosing span = {id, kind, SIZE_MAX};
    int64_t *sum_ns =
        kind == COMPILED_HEADER ? &adding->out->headers_ns : &adding->out->templates_ns;

    close_ended(adding, task->start_ns);
    if (adding->depths[kind]++ == 0)
        *sum_ns = known_sum(*sum_ns, task_duration_ns(task));
    if (kind == COMPILED_TEMPLATE || !is_included_by_system(adding)) {
        struct compiled *entry = find_entry(
            adding, kind,
            kind == COMPILED_HEADER ? task->group : without_arguments(adding, task->group), id);

        if (!entry)
            return false;
        span.index = (size_t)(entry - adding->out->costliest[kind].items);
        uint64_t *open_count = map_ensure(&adding->open_counts, open_key(span), 0);
        if (!open_count)
            return false;
        add_to_entry(adding, entry, id, (*open_count)++ > 0);
    }
    return ARRAY_PUSH(&adding->open, span);
}

static bool add_compile(struct adding *adding, uint32_t id)
{
    const struct task *task = &adding->run->tasks.items[id];
    struct compiled *entry =
        find_entry(adding, COMPILED_SOURCE, task->group ? task->group : task->name, id);

    close_ended(adding, INT64_MAX);
    adding->compile = id;
    adding->out->count++;
    adding->out->total_ns = known_sum(adding->out->total_ns, task_duration_ns(task));
    if (entry)
        add_to_entry(adding, entry, id, false);
    return entry != NULL;
}

static bool add_span(struct adding *adding, uint32_t id)
{
    const struct task *task = &adding->run->tasks.items[id];
    struct compiles *out = adding->out;

    if (is_compile(task))
        return add_compile(adding, id);
    if (adding->compile == NO_ID || task->track != adding->run->tasks.items[adding->compile].track)
        return true;
    if (task->group && strcmp(task->name, "Source") == 0)
        return add_nested(adding, COMPILED_HEADER, id);
    if (task->group && text_starts_with(task->name, "Instantiate"))
        return add_nested(adding, COMPILED_TEMPLATE, id);
    if (task->parent == adding->compile && strcmp(task->name, "Frontend") == 0)
        out->front_end_ns = known_sum(out->front_end_ns, task_duration_ns(task));
    if (strcmp(task->name, "Backend") == 0)
        out->back_end_ns = known_sum(out->back_end_ns, task_duration_ns(task));
    return true;
}

static int by_total(const void *a, const void *b)
{
    const struct compiled *left = a, *right = b;

    return left->total_ns != right->total_ns ? COMPARE(right->total_ns, left->total_ns)
                                             : COMPARE(left->task, right->task);
}

int compiles_add_up(const struct run *run, struct compiles *out)
{
    struct adding adding = {run, out, NO_ID};
    bool fits = true;

    *out = (struct compiles){0};
    for (uint32_t id = 0; fits && id < run->tasks.count; id++)
        fits = add_span(&adding, id);
    ARRAY_EACH(entry, &out->costliest[COMPILED_TEMPLATE])
        entry->name = entry->has_variants ? entry->name : run->tasks.items[entry->task].group;
    for (size_t kind = 0; kind < COMPILED_KIND_COUNT; kind++) {
        ARRAY_SORT(&out->costliest[kind], by_total);
        out->costliest[kind].count = MIN(out->costliest[kind].count, TOP_COUNT);
        map_free(&adding.indices[kind]);
    }
    map_free(&adding.open_counts);
    ARRAY_FREE(&adding.open);
    buffer_free(&adding.name);
    return fits ? 0 : -ENOMEM;
}

void compiles_free(struct compiles *compiles)
{
    for (size_t kind = 0; kind < COMPILED_KIND_COUNT; kind++)
        ARRAY_FREE(&compiles->costliest[kind]);
    pool_free(&compiles->names);
}
