#include "import/source/walk.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "import/source/decompress.h"

struct open_file {
    struct walk *walk;
    int fd;
    int64_t offset;
};

static int name_error(struct walk *walk, const char *name, int rc, struct error *err)
{
    if (rc < 0 && !walk->error_named && !walk->only_counts)
        error_prepend(err, "%s", name);
    walk->error_named = rc < 0;
    return rc;
}

static int forgive_member(struct walk *walk, int rc, struct error *err)
{
    if (rc == 0 || walk_error_is_fatal(rc))
        return rc;
    job_warn(walk->job, "Left out %s.", err->message);
    walk->error_named = false;
    return 0;
}

static int walk_compressed(struct walk *walk, const struct codec *codec, struct input *in,
                           struct error *err)
{
    struct decompressor decompressor;
    int rc = decompressor_open(&decompressor, codec, in, err);

    if (rc == 0)
        rc = walk_input(walk, &decompressor.plain, err);
    decompressor_close(&decompressor);
    return rc;
}

int walk_input(struct walk *walk, struct input *in, struct error *err)
{
    const char *head;
    ssize_t size = input_peek(in, 512, &head, err);

    if (size < 0)
        return name_error(walk, in->name, (int)size, err);
    const struct codec *codec = codec_find(head, (size_t)size);
    int64_t most_nesting = walk->job->settings.limits.nesting;
    int rc;

    if (!codec && !archive_recognizes(head, (size_t)size)) {
        rc = walk->visit(walk->context, in, err);
        walk->contents_bytes += in->pulled_bytes;
        rc = rc < 0 ? rc : job_check_size(walk->job, walk->contents_bytes, err);
    } else if (walk->nesting >= most_nesting) {
        rc = error_set(err, -EFBIG,
                       "more than %" PRId64 " layers of archives and compression; "
                       "--max-nesting raises the limit",
                       most_nesting);
    } else {
        walk->nesting++;
        rc = codec ? walk_compressed(walk, codec, in, err) : archive_walk(walk, in, err);
        walk->nesting--;
    }
    return name_error(walk, in->name, rc, err);
}

int walk_member(struct walk *walk, struct input *in, struct error *err)
{
    return forgive_member(walk, walk_input(walk, in, err), err);
}

/* What version control and macOS leave beside the data. */
bool walk_ignores(const char *name)
{
    return text_starts_with(name, "._") || strcmp(name, ".DS_Store") == 0 ||
           strcmp(name, ".git") == 0;
}

static ssize_t read_file(void *context, void *bytes, size_t size, struct error *err)
{
    struct open_file *file = context;
    struct walk *walk = file->walk;
    const struct import_settings *settings = &walk->job->settings;
    ssize_t got;

    do
        got = walk->ahead.pipe ? look_ahead_read_pipe(&walk->ahead, file->offset, bytes, size)
                               : read(file->fd, bytes, size);
    while (got < 0 && errno == EINTR);
    if (got < 0)
        return error_system(err, "cannot read it");
    file->offset += got;
    walk->job->stored_bytes += got;
    if (settings->progress)
        settings->progress(settings->progress_context, walk->operand, walk->job->stored_bytes,
                           walk->total_bytes);
    return got;
}

static int walk_file(struct walk *walk, int fd, const char *name, bool is_operand,
                     struct error *err)
{
    struct open_file file = {walk, fd};
    struct input in = {
        .name = name, .is_operand = is_operand, .job = walk->job, .source = {read_file, &file}};
    struct stat about = {0};

    if (fstat(fd, &about) == 0)
        in.file = (struct file_id){about.st_dev, about.st_ino};
    in.fd = fd == STDIN_FILENO ? NULL : &fd;
    walk->ahead.pipe = fd == STDIN_FILENO || !S_ISREG(about.st_mode) ? &fd : NULL;
    walk->file = &in;
    walk->file_bytes = S_ISREG(about.st_mode) ? about.st_size : 0;
    int rc = walk_input(walk, &in, err);
    walk->file = NULL;
    walk->ahead.pipe = NULL;
    input_release(&in);
    return rc;
}

static int walk_entry(struct walk *walk, const char *path, size_t depth, struct error *err);

static int is_wanted(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
           !walk_ignores(entry->d_name);
}

static int walk_folder(struct walk *walk, const char *path, size_t depth, struct error *err)
{
    struct dirent **entries;
    struct buffer child = {0};
    const char *format = walk->job->settings.format;
    bool only_ninja_log = false;
    int count = scandir(path, &entries, is_wanted, alphasort);

    if (count < 0)
        return error_system(err, "cannot list it");
    int rc = job_check_depth(walk->job, depth, err);
    if (rc == 0)
        rc = job_count(walk->job, count, err);
    /* A build folder stands for its log; the rest of it is the build's output. */
    for (int i = 0; i < count && !format; i++)
        only_ninja_log |= strcmp(entries[i]->d_name, ".ninja_log") == 0;

    for (int i = 0; i < count; i++) {
        if (rc == 0 && (!only_ninja_log || strcmp(entries[i]->d_name, ".ninja_log") == 0)) {
            buffer_clear(&child);
            buffer_printf(&child, "%s%s%s", path, text_ends_with(path, "/") ? "" : "/",
                          entries[i]->d_name);
            rc = child.failed ? error_no_memory(err)
                              : walk_entry(walk, buffer_text(&child), depth + 1, err);
            rc = forgive_member(walk, rc, err);
        }
        free(entries[i]);
    }
    free((void *)entries);
    buffer_free(&child);
    return rc;
}

static int open_entry(struct walk *walk, const char *path, size_t depth, struct error *err)
{
    struct stat about;

    if (stat(path, &about) < 0)
        return error_system(err, "cannot open it");
    /* A pipe or device that merely lies in a folder could block for good. */
    if (depth > 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode))
        return 0;
    uint64_t *visits = map_ensure(&walk->seen, hash_number(about.st_dev) ^ about.st_ino, 0);
    if (!visits)
        return error_no_memory(err);
    if (++*visits > 1)
        return 0;
    walk->operand_is_folder |= S_ISDIR(about.st_mode);
    if (S_ISDIR(about.st_mode))
        return walk_folder(walk, path, depth, err);

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_system(err, "cannot open it");
    if (depth == 0 && S_ISREG(about.st_mode))
        walk->total_bytes = about.st_size;
    int rc = walk_file(walk, fd, path, depth == 0, err);
    close(fd);
    return rc;
}

static int walk_entry(struct walk *walk, const char *path, size_t depth, struct error *err)
{
    return name_error(walk, path, open_entry(walk, path, depth, err), err);
}

int walk_path(struct walk *walk, const char *path, struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;

    walk->operand = is_stdin ? "standard input" : path;
    walk->job->stored_bytes = walk->contents_bytes = 0;
    walk->total_bytes = UNKNOWN;
    walk->error_named = walk->operand_is_folder = false;
    look_ahead_release(&walk->ahead);
    walk->job->on_bytes = walk->only_counts ? NULL : look_ahead_on_bytes;
    walk->job->on_bytes_context = walk;
    return is_stdin ? walk_file(walk, STDIN_FILENO, walk->operand, true, err)
                    : walk_entry(walk, path, 0, err);
}

void walk_release(struct walk *walk)
{
    map_free(&walk->seen);
    look_ahead_release(&walk->ahead);
}
