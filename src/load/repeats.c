#include "load/repeats.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "load/join.h"
#include "transform/merge/copies.h"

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

/* So that "run9" comes before "run10". */
static int by_name(const struct dirent **a, const struct dirent **b)
{
    const char *left = (*a)->d_name, *right = (*b)->d_name;

    for (; *left && *right; left++, right++) {
        size_t left_digits = strspn(left, "0123456789"), right_digits = strspn(right, "0123456789");

        if (left_digits && right_digits && left_digits != right_digits)
            return COMPARE(left_digits, right_digits);
        if (*left != *right)
            break;
    }
    return strcmp(left, right);
}

/* Fills `names` with the paths of the folder's visible entries: none for anything but a folder. */
static int list_entries(const char *folder, struct imported *entries, struct error *err)
{
    struct dirent **found = NULL;
    int count = strcmp(folder, "-") == 0 ? 0 : scandir(folder, &found, NULL, by_name), rc = 0;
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

static int move_run(struct imported *from, size_t index, struct imported *to, struct error *err)
{
    int rc = imported_add(to, from->runs.items[index], from->names.items[index], err);

    if (rc == 0)
        from->runs.items[index] = NULL;
    return rc;
}

/* A copy, or a link such as `latest`, would make the noise look smaller than it is. */
static int drop_copies(struct imported *list, struct error *err)
{
    struct known_runs seen = {0};
    struct imported kept = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < list->runs.count; i++) {
        const char *name = list->names.items[i], *original;

        if (known_runs_add(&seen, list->runs.items[i], name, &original) < 0)
            rc = error_no_memory(err);
        else if (original && kept.runs.count > 0)
            writer_warn(&kept.runs.items[0]->writer, "Left out %s, which is a copy of %s.", name,
                        original);
        else
            rc = move_run(list, i, &kept, err);
    }
    known_runs_free(&seen);
    imported_free(list);
    *list = kept;
    return rc;
}

static int add_as_one_run(struct imported *sources, const char *name, struct imported *out,
                          struct error *err)
{
    struct run *joined = NULL;
    int rc = check_one_job(sources, err);

    rc = rc < 0 ? rc : join_sources(sources, &joined, err);
    rc = rc < 0 ? rc : imported_add(out, joined, name, err);
    if (rc == 0)
        return 0;
    run_free(joined);
    return error_prefix(err, rc, "%s", name);
}

/* Moves the sources that were found under `name` to `out`, as repeats or as one run. */
static int add_sources(struct imported *sources, const char *name, struct imported *out,
                       struct error *err)
{
    int rc = sources->runs.count > 1 ? drop_copies(sources, err) : 0;

    if (rc < 0 || sources->runs.count == 0)
        return rc;
    size_t most, first = commonest_format(sources, &most);
    struct run *typical = sources->runs.items[first];

    if (sources->runs.count > 1 && (most == 1 || has_several_ranks(sources)))
        return add_as_one_run(sources, name, out, err);
    for (size_t i = 0; i < sources->runs.count && rc == 0; i++) {
        if (strcmp(format_of(sources->runs.items[i]), format_of(typical)) == 0)
            rc = move_run(sources, i, out, err);
        else
            writer_warn(&typical->writer, "Left out %s, which is not a %s input like the others.",
                        sources->names.items[i], format_of(typical));
    }
    return rc;
}

bool load_is_pipe(const char *path)
{
    struct stat about;

    return strcmp(path, "-") == 0 || stat(path, &about) < 0 ||
           !(S_ISREG(about.st_mode) || S_ISDIR(about.st_mode));
}

/* The runs of a ninja log each redo a part of the one before, so `every_run` leaves it as one. */
static int load_one(const char *path, const struct import_settings *settings, struct imported *out,
                    struct error *err)
{
    struct imported sources;
    int rc = import_paths(&path, 1, settings, &sources, err);

    if (rc < 0)
        return rc;
    if (sources.choice_count > 1 && sources.runs.count == sources.choice_count &&
        settings->every_run && load_is_pipe(path))
        rc = error_set(err, -EINVAL,
                       "a pipe with %zu runs cannot be read as repeats; name the archive itself, "
                       "or pick one with --run N",
                       sources.choice_count);
    else
        rc = add_sources(&sources, path, out, err);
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
    rc = rc < 0 ? rc : add_sources(&found, folder, out, err);
    for (size_t at = 0; rc == 0 && at < problems.size; at += strlen(problems.data + at) + 1)
        writer_warn(&out->runs.items[0]->writer, "Left out %s.", problems.data + at);
    imported_free(&found);
    buffer_free(&problems);
    return rc;
}

int load_list_repeats(const char *path, struct imported *entries, struct error *err)
{
    int rc = list_entries(path, entries, err);

    if (rc == 0 && is_one_input(path, entries)) {
        imported_free(entries);
        *entries = (struct imported){0};
    }
    return rc;
}

int load_repeats(const char *path, const struct load_options *options, struct imported *out,
                 struct error *err)
{
    struct import_settings settings = options->import;
    struct imported entries = {0};
    int rc = settings.run ? 0 : load_list_repeats(path, &entries, err);

    *out = (struct imported){0};
    settings.every_run = !settings.run;
    if (rc == 0 && entries.names.count == 0)
        rc = load_one(path, &settings, out, err);
    else if (rc == 0)
        rc = load_entries(path, &entries, &settings, out, err);
    imported_free(&entries);
    for (size_t i = 0; rc == 0 && i < out->runs.count; i++)
        rc = load_crop(out->runs.items[i], options, err);
    return rc;
}
