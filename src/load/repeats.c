#include "load/repeats.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static bool holds_file(const char *folder, const char *pattern)
{
    DIR *dir = opendir(folder);
    bool found = false;

    for (const struct dirent *entry; dir && !found && (entry = readdir(dir));)
        found = fnmatch(pattern, entry->d_name, 0) == 0;
    if (dir)
        closedir(dir);
    return found;
}

/* Whether the folder is itself one input: a build's or a boot's logs. */
static bool is_one_input(const char *folder, const struct imported *entries)
{
    ARRAY_EACH(path, &entries->names)
        if (holds_file(*path, "do_*"))
            return true;
    return holds_file(folder, "build_stats") || holds_file(folder, ".ninja_log") ||
           holds_file(folder, "proc_*.log*");
}

/* Fills `names` with the paths of the folder's visible entries: none for anything but a folder. */
static int list_entries(const char *folder, struct imported *entries, struct error *err)
{
    struct dirent **found = NULL;
    int count = strcmp(folder, "-") == 0 ? 0 : scandir(folder, &found, NULL, alphasort), rc = 0;
    bool has_slash = *folder && folder[strlen(folder) - 1] == '/';

    for (int i = 0; i < count; i++) {
        char *path = NULL;

        if (found[i]->d_name[0] != '.' && rc == 0) {
            if (!ARRAY_RESERVE(&entries->names, entries->names.count + 1) ||
                asprintf(&path, "%s%s%s", folder, has_slash ? "" : "/", found[i]->d_name) < 0)
                rc = error_no_memory(err);
            else
                entries->names.items[entries->names.count++] = path;
        }
        free(found[i]);
    }
    free(found);
    return rc;
}

static int64_t rank_of(const struct run *run)
{
    uint32_t tree = run_find_track(run, TRACK_TREE, 0);

    return tree == NO_ID ? UNKNOWN : run->tracks.items[tree].number;
}

static const char *format_of(const struct run *run)
{
    const char *format = run_fact(run, NO_ID, FACT_FORMAT);

    return format ? format : "";
}

static bool has_several_ranks(const struct imported *list)
{
    ARRAY_EACH(run, &list->runs)
        if ((*run)->tree_outcomes.count == 0 && rank_of(*run) != rank_of(list->runs.items[0]))
            return true;
    return false;
}

/* Joined as one job, the repeats of a job would multiply its figures. */
static int check_one_job(const struct imported *list, struct error *err)
{
    struct map first_of_rank = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < list->runs.count; i++) {
        const struct run *run = list->runs.items[i];

        if (run->tree_outcomes.count > 0 || !known(rank_of(run)))
            continue;
        const uint64_t *first = map_ensure(&first_of_rank, (uint64_t)rank_of(run), i);
        if (!first)
            rc = error_no_memory(err);
        else if (*first != i)
            rc = error_set(err, -EINVAL,
                           "%s and %s are both of rank %" PRId64
                           "; give each repeat of a job an unpacked folder, or merge it first",
                           list->names.items[*first], list->names.items[i], rank_of(run));
    }
    map_free(&first_of_rank);
    return rc;
}

/* The first run of the format that most runs have, and their number. */
static size_t commonest_format(const struct imported *list, size_t *most)
{
    size_t best = 0;

    *most = 0;
    for (size_t i = 0; i < list->runs.count && *most < list->runs.count - i; i++) {
        size_t count = 0;

        ARRAY_EACH(run, &list->runs)
            count += strcmp(format_of(*run), format_of(list->runs.items[i])) == 0;
        best = count > *most ? i : best;
        *most = MAX(*most, count);
    }
    return best;
}

/* Takes the run, even if it fails. */
static int append(struct imported *list, struct run *run, const char *name, struct error *err)
{
    char *copy = strdup(name);

    if (copy && ARRAY_RESERVE(&list->names, list->names.count + 1) &&
        ARRAY_PUSH(&list->runs, run)) {
        list->names.items[list->names.count++] = copy;
        return 0;
    }
    free(copy);
    run_free(run);
    return error_no_memory(err);
}

/* A copy, or a link such as `latest`, would make the noise look smaller than it is. */
static bool warn_if_copy(const struct imported *list, const struct run *run, const char *name)
{
    if (strcmp(format_of(run), "runchart") != 0 || !known(run->outcome.wall_clock_ns))
        return false;
    for (size_t i = 0; i < list->runs.count; i++) {
        const struct outcome *other = &list->runs.items[i]->outcome;

        if (other->wall_clock_ns == run->outcome.wall_clock_ns &&
            other->end_ns == run->outcome.end_ns && other->cpu_ns == run->outcome.cpu_ns) {
            writer_warn(&list->runs.items[i]->writer, "Left out %s, which is a copy of %s.", name,
                        list->names.items[i]);
            return true;
        }
    }
    return false;
}

/* Moves the sources that were found under `name` to `out`, as repeats or as one run. */
static int take(struct imported *sources, const char *name, struct imported *out, struct error *err)
{
    size_t most, first = commonest_format(sources, &most);
    struct run *model = sources->runs.items[first], *joined;
    int rc = 0;

    if (sources->runs.count > 1 && (most == 1 || has_several_ranks(sources))) {
        rc = check_one_job(sources, err);
        rc = rc < 0 ? rc : input_join(sources, &joined, err);
        return rc < 0 ? error_prefix(err, rc, "%s", name) : append(out, joined, name, err);
    }
    for (size_t i = 0; i < sources->runs.count && rc == 0; i++) {
        struct run *run = sources->runs.items[i];

        if (strcmp(format_of(run), format_of(model)) != 0) {
            writer_warn(&model->writer, "Left out %s, which is not a %s input like the others.",
                        sources->names.items[i], format_of(model));
            continue;
        }
        if (warn_if_copy(out, run, sources->names.items[i]))
            continue;
        sources->runs.items[i] = NULL;
        rc = append(out, run, sources->names.items[i], err);
    }
    return rc;
}

/* The runs of a ninja log each redo a part of the one before, so they are no repeats. */
static bool holds_several_builds(const struct imported *sources)
{
    return sources->runs.count == 1 && sources->choice_count > 1 &&
           strcmp(format_of(sources->runs.items[0]), "ninja") != 0;
}

static int load_builds(const char *path, struct import_settings settings, int64_t count,
                       struct imported *out, struct error *err)
{
    struct stat status;
    int rc = 0;

    if (strcmp(path, "-") == 0 || stat(path, &status) < 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return error_set(err, -EINVAL,
                         "a pipe with %" PRId64 " runs cannot be read as repeats; name the "
                         "archive itself, or pick one with --run N",
                         count);
    for (settings.run = 1; rc == 0 && settings.run <= count; settings.run++) {
        struct imported build;

        rc = import_paths(&path, 1, &settings, &build, err);
        if (rc == 0) {
            rc = take(&build, path, out, err);
            imported_free(&build);
        }
    }
    return rc;
}

static int load_one(const char *path, const struct import_settings *settings, struct imported *out,
                    struct error *err)
{
    struct imported sources;
    int rc = import_paths(&path, 1, settings, &sources, err);

    if (rc < 0)
        return rc;
    if (!settings->run && holds_several_builds(&sources))
        rc = load_builds(path, *settings, (int64_t)sources.choice_count, out, err);
    else
        rc = take(&sources, path, out, err);
    imported_free(&sources);
    return rc;
}

static int load_entries(const char *folder, const struct imported *entries,
                        const struct import_settings *settings, struct imported *out,
                        struct error *err)
{
    struct imported found = {0};
    struct buffer problems = {0}; /* each with its NUL */
    int rc = 0;

    for (size_t i = 0; i < entries->names.count && rc == 0; i++) {
        rc = load_one(entries->names.items[i], settings, &found, err);
        if (rc < 0 && rc != -ENOMEM && rc != -EFBIG) {
            buffer_append(&problems, err->message, strlen(err->message) + 1);
            rc = 0;
        }
    }
    if (rc == 0 && found.runs.count == 0)
        rc = error_set(err, -EINVAL, "%s: nothing in it can be used: %s", folder,
                       buffer_text(&problems));
    rc = rc < 0 ? rc : take(&found, folder, out, err);
    for (size_t at = 0; rc == 0 && at < problems.size; at += strlen(problems.data + at) + 1)
        writer_warn(&out->runs.items[0]->writer, "Left out %s.", problems.data + at);
    imported_free(&found);
    buffer_free(&problems);
    return rc;
}

int repeats_load(const char *path, const struct import_settings *settings, struct imported *out,
                 struct error *err)
{
    struct imported entries = {0};
    int rc = settings->run ? 0 : list_entries(path, &entries, err);

    *out = (struct imported){0};
    if (rc == 0 && (entries.names.count == 0 || is_one_input(path, &entries)))
        rc = load_one(path, settings, out, err);
    else if (rc == 0)
        rc = load_entries(path, &entries, settings, out, err);
    imported_free(&entries);
    return rc;
}
