#include "analyze/python/imports.h"

struct line_use {
    int64_t import_ns;
    bool is_called;
    size_t import; /* the index of its package */
};

static void note_samples(const struct run *run, struct python_figures *figures,
                         struct line_use *uses)
{
    ARRAY_EACH(sample, &run->python_samples) {
        const struct python_stack_meaning *meaning = &figures->meanings[sample->stack];
        int64_t length_ns = sample->end_ns - sample->start_ns;

        if (meaning->activities & ACTIVITY_IMPORT)
            figures->import_ns = known_sum(figures->import_ns, length_ns);
        else if (meaning->callee != NO_ID)
            uses[meaning->callee].is_called = true;
        if (meaning->module != NO_ID)
            uses[meaning->module].import_ns = known_sum(uses[meaning->module].import_ns, length_ns);
    }
}

/* The one copy of the name of the line's package; NULL if memory ran out. */
static const char *package_of(const struct python_line *line, struct python_figures *figures)
{
    struct buffer name = {0};

    python_append_module(&name, line, false);
    const char *package = pool_add_text(&figures->texts, buffer_text(&name));
    buffer_free(&name);
    return package;
}

static bool add_import(struct python_figures *figures, struct map *indices, const char *package,
                       struct line_use *use)
{
    const uint64_t *index =
        package ? map_ensure(indices, map_pointer_key(package), figures->imports.count) : NULL;

    if (!index || (*index == figures->imports.count &&
                   !ARRAY_PUSH(&figures->imports, (struct python_import){package})))
        return false;
    struct python_import *import = &figures->imports.items[*index];
    import->wall_ns = known_sum(import->wall_ns, use->import_ns);
    use->import = *index;
    return true;
}

static int by_wall(const void *left, const void *right, void *context UNUSED)
{
    return COMPARE(((const struct python_import *)right)->wall_ns,
                   ((const struct python_import *)left)->wall_ns);
}

int python_imports_total(const struct run *run, struct python_figures *figures)
{
    const struct python_line *lines = run->python_lines.items;
    size_t count = run->python_lines.count;
    struct line_use *uses = calloc(count + 1, sizeof(*uses));
    struct map indices = {0};

    figures->loads_used = calloc(count + 1, sizeof(*figures->loads_used));
    bool ok = uses && figures->loads_used;
    if (ok)
        note_samples(run, figures, uses);
    for (size_t i = 0; ok && i < count; i++)
        if (uses[i].import_ns > 0)
            ok = add_import(figures, &indices, package_of(&lines[i], figures), &uses[i]);
    for (size_t i = 0; ok && i < count; i++) {
        const char *package = uses[i].is_called ? package_of(&lines[i], figures) : NULL;
        const uint64_t *index = package ? map_find(&indices, map_pointer_key(package)) : NULL;

        if (index)
            figures->imports.items[*index].is_used = true;
    }
    for (size_t i = 0; ok && i < count; i++)
        figures->loads_used[i] =
            uses[i].import_ns > 0 && figures->imports.items[uses[i].import].is_used;
    free(uses);
    map_free(&indices);
    return ok ? array_sort_stable(figures->imports.items, figures->imports.count,
                                  sizeof(struct python_import), by_wall, NULL)
              : -ENOMEM;
}
