#include "load/run_list.h"

#include <string.h>
#include <unistd.h>

#include "load/repeats.h"
#include "transform/merge/copies.h"

/* What is read in one go: a file, an archive, or a folder that holds one run. */
struct source {
    const char *path;
    bool is_pipe; /* which cannot be read again, so its runs stay in memory */
    struct imported held;
};

struct place {
    size_t source, index;
};

struct run_list {
    const struct load_options *options;
    const struct run_list_visitor *visitor;
    ARRAY(struct source) sources;
    ARRAY(struct place) places; /* by the number of the run */
    size_t open;                /* the source that was read last */
    struct known_runs seen;
    struct pool names;
    struct error first_problem;
};

static void release(struct run_list *list)
{
    if (list->open < list->sources.count && !list->sources.items[list->open].is_pipe) {
        imported_free(&list->sources.items[list->open].held);
        list->sources.items[list->open].held = (struct imported){0};
    }
}

static int open_source(struct run_list *list, size_t id, struct error *err)
{
    struct source *source = &list->sources.items[id];

    if (source->held.runs.count > 0)
        return 0;
    release(list);
    list->open = id;
    return load_repeats(source->path, list->options, &source->held, err);
}

static void leave_out(struct run_list *list, const struct error *why)
{
    if (!*list->first_problem.message)
        list->first_problem = *why;
    list->visitor->left_out(list->visitor->context, why->message);
}

static int visit(struct run_list *list, struct place place, struct error *err)
{
    const struct imported *held = &list->sources.items[place.source].held;
    const struct run *run = held->runs.items[place.index];
    const char *name = pool_add_text(&list->names, held->names.items[place.index]), *original;

    if (!name || known_runs_add(&list->seen, run, name, &original) < 0)
        return error_no_memory(err);
    if (original) {
        error_describe(err, "%s, which is a copy of %s", name, original);
        leave_out(list, err);
        return 0;
    }
    if (!ARRAY_PUSH(&list->places, place))
        return error_no_memory(err);
    return list->visitor->run(list->visitor->context, name, run, err);
}

static bool is_one_of_several_ranks(const struct run *run)
{
    uint32_t tree = run_find_track(run, TRACK_TREE, 0);

    return run->tree_outcomes.count == 0 && tree != NO_ID &&
           known(run->tracks.items[tree].number) &&
           run_fact_number(run, NO_ID, FACT_RANK_COUNT) != 1;
}

/* Returns 1, with the source open; 0 if it had to be left out; or an error. */
static int add_source(struct run_list *list, const char *path, struct error *err)
{
    struct source source = {pool_add_text(&list->names, path), load_is_pipe(path)};

    if (!source.path || !ARRAY_PUSH(&list->sources, source))
        return error_no_memory(err);
    int rc = open_source(list, list->sources.count - 1, err);
    if (rc == 0 || rc == -ENOMEM || rc == -EFBIG)
        return rc == 0 ? 1 : rc;
    leave_out(list, err);
    return 0;
}

static int visit_open_source(struct run_list *list, struct error *err)
{
    size_t count = list->sources.items[list->open].held.runs.count;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = visit(list, (struct place){list->open, i}, err);
    return rc;
}

static int read_whole(struct run_list *list, const char *path, struct error *err)
{
    int rc = add_source(list, path, err);

    return rc == 1 ? visit_open_source(list, err) : rc;
}

static int read_entries(struct run_list *list, const char *folder, const struct imported *entries,
                        struct error *err)
{
    size_t before = list->places.count;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < entries->names.count; i++) {
        rc = add_source(list, entries->names.items[i], err);
        if (rc != 1)
            continue;
        if (list->places.count == before &&
            is_one_of_several_ranks(list->sources.items[list->open].held.runs.items[0]))
            return read_whole(list, folder, err);
        rc = visit_open_source(list, err);
    }
    return rc;
}

static int read_path(struct run_list *list, const char *path, struct error *err)
{
    struct imported entries = {0};

    if (strcmp(path, "-") != 0 && access(path, F_OK) != 0)
        return error_system(err, "cannot open %s", path);
    int rc = load_list_repeats(path, &entries, err);
    if (rc == 0)
        rc = entries.names.count > 0 ? read_entries(list, path, &entries, err)
                                     : read_whole(list, path, err);
    imported_free(&entries);
    return rc;
}

/* An earlier page may lie among the runs and be replaced, but no run may. */
static int check_output(const struct run_list *list, struct error *err)
{
    ARRAY_EACH(place, &list->places) {
        char *path = (char *)list->sources.items[place->source].path;
        int rc = load_check_output(list->options->output, &path, 1, err);

        if (rc < 0)
            return rc;
    }
    return 0;
}

int run_list_read(char *const *paths, size_t count, const struct load_options *options,
                  const struct run_list_visitor *visitor, struct run_list **out, struct error *err)
{
    struct run_list *list = *out = calloc(1, sizeof(*list));
    int rc = list ? 0 : error_no_memory(err);

    if (rc < 0)
        return rc;
    list->options = options;
    list->visitor = visitor;
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = read_path(list, paths[i], err);
    if (rc == 0 && list->places.count == 0)
        return error_set(err, -EINVAL, "%s", list->first_problem.message);
    return rc < 0 ? rc : check_output(list, err);
}

int run_list_reread(struct run_list *list, size_t number, const struct run **out, struct error *err)
{
    struct place place = list->places.items[number];
    const struct source *source = &list->sources.items[place.source];
    int rc = open_source(list, place.source, err);

    if (rc < 0)
        return rc;
    if (place.index >= source->held.runs.count)
        return error_set(err, -EINVAL, "%s changed while it was being read", source->path);
    *out = source->held.runs.items[place.index];
    return 0;
}

void run_list_free(struct run_list *list)
{
    if (!list)
        return;
    ARRAY_EACH(source, &list->sources)
        imported_free(&source->held);
    ARRAY_FREE(&list->sources);
    ARRAY_FREE(&list->places);
    known_runs_free(&list->seen);
    pool_free(&list->names);
    free(list);
}
