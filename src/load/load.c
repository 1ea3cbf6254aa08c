#include "load/load.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "load/join.h"
#include "transform/crop.h"

static bool is_file(const char *output)
{
    return output && strcmp(output, "-") != 0;
}

static int refuse_output(const char *output, struct error *err)
{
    return error_set(err, -EINVAL, "%s is also an input; choose another name for the output",
                     output);
}

int load_check_output(const char *output, char *const *paths, size_t count, struct error *err)
{
    for (size_t i = 0; is_file(output) && i < count; i++)
        if (file_is_same(output, strcmp(paths[i], "-") == 0 ? "/dev/stdin" : paths[i]))
            return refuse_output(output, err);
    return 0;
}

/* The output may also be a file that was found in a folder. */
static int check_files_read(const char *output, const struct imported *sources, struct error *err)
{
    struct stat about;

    if (!is_file(output) || stat(output, &about) < 0)
        return 0;
    ARRAY_EACH(file, &sources->files)
        if (file->device == about.st_dev && file->inode == about.st_ino)
            return refuse_output(output, err);
    return 0;
}

static int read_sources(char *const *paths, size_t count, const struct load_options *options,
                        struct imported *sources, struct error *err)
{
    int rc = load_check_output(options->output, paths, count, err);

    if (rc == 0)
        rc = import_paths((const char *const *)paths, count, &options->import, sources, err);
    return rc < 0 ? rc : check_files_read(options->output, sources, err);
}

int load_crop(struct run *run, const struct load_options *options, struct error *err)
{
    if (!known(options->from_ns) && !known(options->to_ns))
        return 0;
    return run_crop(run, options->from_ns, options->to_ns, err);
}

/* After the sources were joined into *run, which gave rc. */
static int finish(struct imported *sources, const struct load_options *options, struct run **run,
                  int rc, struct error *err)
{
    imported_free(sources);
    rc = rc < 0 ? rc : load_crop(*run, options, err);
    if (rc < 0) {
        run_free(*run);
        *run = NULL;
    }
    return rc;
}

int load_run(char *const *paths, size_t count, const struct load_options *options, struct run **out,
             struct error *err)
{
    struct store_window window = {options->from_ns, options->to_ns};
    struct load_options reading = *options;
    struct imported sources = {0};

    /* Joining several would move their times. */
    if (count == 1 && (known(window.from_ns) || known(window.to_ns)))
        reading.import.window = &window;
    int rc = read_sources(paths, count, &reading, &sources, err);

    *out = NULL;
    rc = rc < 0 ? rc : join_sources(&sources, out, err);
    return finish(&sources, options, out, rc, err);
}

int load_job(char *const *paths, size_t count, const struct load_options *options,
             const struct merge_offset *offsets, size_t offset_count, struct run **out,
             struct error *err)
{
    struct imported sources = {0};
    int rc = read_sources(paths, count, options, &sources, err);

    *out = NULL;
    rc = rc < 0 ? rc : join_ranks(&sources, offsets, offset_count, out, err);
    return finish(&sources, options, out, rc, err);
}
