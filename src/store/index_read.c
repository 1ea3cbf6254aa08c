/* Reads a window of a file: the stretches that touch it, and the digests of all the others. */
#include <sys/stat.h>
#include <unistd.h>

#include "store/index.h"
#include "store/replay.h"

/* From the file's last to its first. */
typedef ARRAY(struct index_entry) entry_array;

static bool read_frame_at(int fd, int64_t offset, enum frame_type type, unsigned char *frame,
                          size_t size)
{
    return offset >= FILE_HEADER_BYTES && pread(fd, frame, size, offset) == (ssize_t)size &&
           frame_is(frame, type, size - FRAME_HEADER_BYTES);
}

static bool read_entry_before(int fd, int64_t end, struct index_entry *entry)
{
    unsigned char frame[INDEX_FRAME_BYTES];
    int64_t fields[INDEX_FIELDS], offset = end - INDEX_FRAME_BYTES;

    if (!read_frame_at(fd, offset, FRAME_INDEX, frame, sizeof(frame)))
        return false;
    for (size_t i = 0; i < INDEX_FIELDS; i++)
        fields[i] = (int64_t)little_endian_load(frame + FRAME_HEADER_BYTES + i * sizeof(*fields));
    memcpy(entry, fields, sizeof(fields));
    return entry->stretch_offset >= FILE_HEADER_BYTES && entry->stretch_offset <= offset &&
           (entry->digest_offset == 0 ||
            (entry->digest_offset >= entry->stretch_offset && entry->digest_offset < offset));
}

static bool is_time(int64_t time_ns)
{
    return time_ns >= -TIME_LIMIT_NS && time_ns <= TIME_LIMIT_NS;
}

/* False unless the file has its end, and an intact index that states the run's span. */
static bool read_entries(int fd, int64_t size, entry_array *entries)
{
    unsigned char last[FRAME_HEADER_BYTES];
    int64_t end = size - FRAME_HEADER_BYTES;

    if (!read_frame_at(fd, end, FRAME_END, last, sizeof(last)))
        return false;
    for (struct index_entry entry; end > FILE_HEADER_BYTES; end = entry.stretch_offset)
        if (!read_entry_before(fd, end, &entry) || !ARRAY_PUSH(entries, entry))
            return false;
    return entries->count > 0 && is_time(entries->items->run_start_ns) &&
           is_time(entries->items->run_end_ns);
}

static bool digest_suffices(const struct index_entry *entry, const struct index_entry *last,
                            struct store_window window)
{
    int64_t start_ns = last->run_start_ns, duration_ns = last->run_end_ns - start_ns;
    /* An edge outside the run crops nothing, not even what lies beyond it. */
    bool crops_start = window.from_ns > 0 && window.from_ns < duration_ns;
    bool crops_end = window.to_ns > 0 && window.to_ns < duration_ns;

    return entry->digest_offset > 0 &&
           ((crops_start && entry->latest_ns < start_ns + window.from_ns) ||
            (crops_end && entry->earliest_ns > start_ns + window.to_ns));
}

static int replay_window(struct replay *replay, struct file_range *range, int64_t size,
                         const entry_array *entries, struct store_window window, struct error *err)
{
    int rc = replay_take_frames(replay, err);

    for (size_t i = entries->count; rc == 0 && i-- > 0;) {
        const struct index_entry *entry = &entries->items[i];
        bool is_digested = digest_suffices(entry, entries->items, window);

        range->offset = is_digested ? entry->digest_offset : entry->stretch_offset;
        range->end = i > 0 ? entry[-1].stretch_offset : size;
        frame_reader_jump(&replay->frames, is_digested);
        rc = replay_take_frames(replay, err);
    }
    return rc < 0 ? rc : replay_conclude(replay, err);
}

int store_read_window(int fd, struct store_window window, struct byte_source checker,
                      struct run_writer *out, struct error *err)
{
    struct file_range range = {fd, 0, FILE_HEADER_BYTES};
    entry_array entries = {0};
    struct replay replay;
    struct stat about;
    int rc = STORE_NO_INDEX;

    if (fstat(fd, &about) == 0 && read_entries(fd, about.st_size, &entries)) {
        replay_open(&replay, file_range_as_source(&range), out);
        replay.checker = checker;
        rc = replay_window(&replay, &range, about.st_size, &entries, window, err);
        replay_release(&replay);
    }
    ARRAY_FREE(&entries);
    return rc;
}
