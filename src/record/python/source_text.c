#include "record/python/source_text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "symbols/space.h"

#define MOST_FILE_BYTES (2 * MIB)
#define MOST_BYTES_IN_ALL (16 * MIB)

enum {
    MOST_LINE_BYTES = 160
};

/* `at` is an opening quote. Returns what follows the literal. */
static const char *strip_literal(struct buffer *out, const char *at, bool keep_quoted)
{
    size_t quotes = at[1] == *at && at[2] == *at ? 3 : 1;
    const char *inside = at + quotes, *end = inside;

    while (*end && strncmp(end, at, quotes) != 0 && (quotes == 3 || *end != '\n'))
        end += *end == '\\' && end[1] ? 2 : 1;
    buffer_append(out, at, quotes);
    if (!keep_quoted && end > inside)
        buffer_puts(out, "…");
    for (; inside < end; inside++)
        if (keep_quoted || *inside == '\n')
            buffer_putc(out, *inside);
    if (*end != *at)
        return end;
    buffer_append(out, at, quotes);
    return end + quotes;
}

void source_text_strip(struct buffer *out, const char *text, bool keep_quoted)
{
    while (*text) {
        size_t plain = strcspn(text, "#\"'");

        buffer_append(out, text, plain);
        text += plain;
        if (*text == '#')
            text += strcspn(text, "\n");
        else if (*text)
            text = strip_literal(out, text, keep_quoted);
    }
}

static void split_lines(struct source_files *files, char *text, struct source_file *file)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        line += strspn(line, " \t\f");
        size_t size = strnlen(line, MOST_LINE_BYTES);

        /* Back to the start of a character, and then over spaces. */
        while (size > 0 && ((line[size] & 0xc0) == 0x80 || strchr(" \t\r", line[size - 1])))
            size--;
        if (!ARRAY_PUSH(&file->lines, size > 0 ? pool_add(&files->texts, line, size) : NULL))
            return;
    }
}

static struct source_file *read_file(struct source_files *files, const char *path)
{
    struct buffer raw = {0}, stripped = {0};
    struct source_file *file = NULL;
    struct stat status;
    int fd = symbols_open_regular(path, &status);

    if (fd >= 0 && status.st_size <= MOST_FILE_BYTES && file_reread_all(fd, &raw) == 0) {
        files->bytes_read += raw.size;
        source_text_strip(&stripped, buffer_text(&raw), files->keep_quoted);
        file = *buffer_text(&stripped) && !stripped.failed ? calloc(1, sizeof(*file)) : NULL;
    }
    if (file && !ARRAY_PUSH(&files->files, file)) {
        free(file);
        file = NULL;
    }
    if (file)
        split_lines(files, stripped.data, file);
    file_close(&fd);
    buffer_free(&raw);
    buffer_free(&stripped);
    return file;
}

const struct source_file *source_files_get(struct source_files *files, pid_t pid, const char *path)
{
    char seen[PATH_MAX + 32];
    struct stat status;

    snprintf(seen, sizeof(seen), "/proc/%d/%s/%s", (int)pid, *path == '/' ? "root" : "cwd", path);
    if (stat(seen, &status) < 0 || status.st_size == 0)
        return NULL;
    const uint64_t identity[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                 (uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec};
    uint64_t key = hash_bytes(identity, sizeof(identity));
    const uint64_t *index = map_find(&files->by_identity, key);

    if (index)
        return *index < files->files.count ? files->files.items[*index] : NULL;
    const struct source_file *file =
        files->bytes_read < MOST_BYTES_IN_ALL ? read_file(files, seen) : NULL;
    map_put(&files->by_identity, key, file ? files->files.count - 1 : UINT64_MAX);
    return file;
}

void source_files_free(struct source_files *files)
{
    ARRAY_EACH(file, &files->files) {
        ARRAY_FREE(&(*file)->lines);
        free(*file);
    }
    ARRAY_FREE(&files->files);
    map_free(&files->by_identity);
    pool_free(&files->texts);
}

const char *source_file_line(const struct source_file *file, int32_t number)
{
    return file && number > 0 && (size_t)number <= file->lines.count ? file->lines.items[number - 1]
                                                                     : NULL;
}
