#include "record/memory/repeats.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"

struct mapping {
    uint64_t device, inode;
    int64_t begin, end; /* in the file */
};

static int by_place_in_file(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;

    if (a->device != b->device)
        return COMPARE(a->device, b->device);
    return a->inode != b->inode ? COMPARE(a->inode, b->inode) : COMPARE(a->begin, b->begin);
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE. False if it is no file, or cannot be touched. */
static bool parse_mapping(const char *line, struct mapping *out)
{
    char *at;
    uint64_t start = strtoull(line, &at, 16), end = *at == '-' ? strtoull(at + 1, &at, 16) : 0;

    if (end <= start || strnlen(at, 6) < 6 || strncmp(at, " ---", 4) == 0)
        return false;
    uint64_t offset = strtoull(at + 5, &at, 16), major = strtoull(at, &at, 16);
    if (*at != ':' || offset > INT64_MAX / 2 || end - start > INT64_MAX / 2)
        return false;
    out->device = major << 32 | strtoull(at + 1, &at, 16);
    out->inode = strtoull(at, NULL, 10);
    out->begin = (int64_t)offset;
    out->end = (int64_t)(offset + end - start);
    return out->inode != 0;
}

static struct repeats add_up(const struct mapping *sorted, size_t count)
{
    struct repeats sum = {0};
    int64_t mapped_to = 0, repeated_to = 0;

    for (const struct mapping *at = sorted; at < sorted + count; at++) {
        if (at > sorted && (at->device != at[-1].device || at->inode != at[-1].inode))
            mapped_to = repeated_to = 0;
        int64_t overlap_end = MIN(at->end, mapped_to);
        sum.extra_bytes += MAX(overlap_end - at->begin, 0);
        sum.first_bytes += MAX(overlap_end - MAX(at->begin, repeated_to), 0);
        repeated_to = MAX(repeated_to, overlap_end);
        mapped_to = MAX(mapped_to, at->end);
    }
    return sum;
}

bool repeats_parse(const char *maps, struct repeats *out)
{
    ARRAY(struct mapping) mappings = {0};
    struct mapping mapping;
    bool whole = true;

    for (const char *line = maps, *end; whole && (end = strchr(line, '\n')); line = end + 1)
        if (parse_mapping(line, &mapping))
            whole = ARRAY_PUSH(&mappings, mapping);
    ARRAY_SORT(&mappings, by_place_in_file);
    *out = mappings.count > 0 ? add_up(mappings.items, mappings.count) : (struct repeats){0};
    ARRAY_FREE(&mappings);
    return whole;
}

bool repeats_read(int proc, pid_t pid, struct repeats *out)
{
    struct buffer maps = {0};
    char path[32];

    snprintf(path, sizeof(path), "%d/maps", (int)pid);
    bool read = file_read_all(proc, path, &maps) >= 0 && repeats_parse(buffer_text(&maps), out);
    buffer_free(&maps);
    return read;
}
