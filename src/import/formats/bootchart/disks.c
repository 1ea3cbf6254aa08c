/* The log that is copies of /proc/diskstats. */
#include <string.h>

#include "base/parse.h"
#include "base/text.h"
#include "import/formats/bootchart/capture.h"

#define FASTEST_BYTES_PER_S 5e10

enum {
    SECTOR_BYTES = 512,
    /* Among the numbers that follow the name. */
    COLUMN_SECTORS_READ = 2,
    COLUMN_SECTORS_WRITTEN = 6,
    COLUMN_BUSY_MS = 9,
    COLUMN_COUNT = 11,
    OLD_PARTITION_COLUMN_COUNT = 4,
};

struct disk {
    uint32_t read_series, write_series, busy_series;
    int64_t time_ns;
    double sectors_read, sectors_written, busy_ms; /* as last stated */
    double read_bytes, write_bytes;
    bool has_leapt;
};

struct disk_log {
    struct block_reader blocks;
    struct run *run;
    struct pool names;
    struct map by_name;
    ARRAY(struct disk) disks;
};

static const char digits[] = "0123456789";

/*
 * Partitions and stacked devices repeat traffic that is counted below them. Memory, optical drives
 * and the boot areas of an eMMC chip are not disks.
 */
static bool is_whole_disk(const char *name)
{
    static const char *const not_disks[] = {"ram",  "zram",   "nullb", "loop", "dm-", "md",
                                            "drbd", "bcache", "zd",    "sr",   "scd", "fd"};
    static const char *const lettered[] = {"sd", "hd", "vd", "xvd", "dasd", "ubd"};
    size_t length = strlen(name), stem = length;

    while (stem > 0 && strchr(digits, name[stem - 1]))
        stem--;
    for (size_t i = 0; i < COUNT_OF(not_disks); i++)
        if (text_starts_with(name, not_disks[i]))
            return false;
    for (size_t i = 0; i < COUNT_OF(lettered); i++)
        if (text_starts_with(name, lettered[i]))
            return stem == length;
    if (text_starts_with(name, "mmcblk"))
        return stem == strlen("mmcblk");
    /* nvme0c1n1 is one path to nvme0n1. */
    if (text_starts_with(name, "nvme") && strchr(name, 'c'))
        return false;
    return !(stem < length && stem >= 2 && name[stem - 1] == 'p' && strchr(digits, name[stem - 2]));
}

/* A disk gets its track when it first shows traffic; until then its counters were zero. */
static struct disk *add_disk(struct disk_log *log, const char *name, const int64_t *column)
{
    struct run_writer *out = &log->run->writer;
    uint32_t track = writer_track(out, TRACK_DISK, blocks_host(log->run, NULL, 0), name, UNKNOWN);
    struct disk disk = {.time_ns = log->blocks.previous_ns};

    disk.read_series = writer_series(out, track, METRIC_DISK_READ);
    disk.write_series = writer_series(out, track, METRIC_DISK_WRITE);
    disk.busy_series = writer_series(out, track, METRIC_DISK_BUSY);
    if (known(disk.time_ns)) {
        writer_sample(out, disk.read_series, log->blocks.first_ns, 0);
        writer_sample(out, disk.write_series, log->blocks.first_ns, 0);
    }
    if (disk.time_ns > log->blocks.first_ns) {
        writer_sample(out, disk.busy_series, log->blocks.first_ns, 0);
        writer_sample(out, disk.read_series, disk.time_ns, 0);
        writer_sample(out, disk.write_series, disk.time_ns, 0);
    }
    if (!known(disk.time_ns)) {
        disk.sectors_read = (double)column[COLUMN_SECTORS_READ];
        disk.sectors_written = (double)column[COLUMN_SECTORS_WRITTEN];
        disk.busy_ms = (double)column[COLUMN_BUSY_MS];
    }
    if (!map_put(&log->by_name, map_pointer_key(name), log->disks.count) ||
        !ARRAY_PUSH(&log->disks, disk))
        return NULL;
    return &log->disks.items[log->disks.count - 1];
}

/* A counter that falls belongs to a device that was plugged in again, and began at zero. */
static double growth(double *stated, int64_t now)
{
    double grown = (double)now >= *stated ? (double)now - *stated : (double)now;

    *stated = (double)now;
    return grown;
}

/* Whether the counters are further ahead than any disk gets, unless they were so before too. */
static bool leaps(const struct disk_log *log, struct disk *disk, const int64_t *column)
{
    double sectors = fmax((double)column[COLUMN_SECTORS_READ] - disk->sectors_read,
                          (double)column[COLUMN_SECTORS_WRITTEN] - disk->sectors_written);
    int64_t elapsed_ns = log->blocks.time_ns - known_or(disk->time_ns, log->blocks.time_ns);
    bool is_ahead = sectors * SECTOR_BYTES >
                    FASTEST_BYTES_PER_S * clock_seconds(elapsed_ns + LATEST_COPY_TICKS * TICK_NS);

    if (is_ahead && disk->has_leapt) {
        disk->sectors_read = (double)column[COLUMN_SECTORS_READ];
        disk->sectors_written = (double)column[COLUMN_SECTORS_WRITTEN];
    }
    return disk->has_leapt = is_ahead;
}

static void update_disk(struct disk_log *log, struct disk *disk, const int64_t *column)
{
    struct run_writer *out = &log->run->writer;
    int64_t now_ns = log->blocks.time_ns;

    disk->read_bytes += SECTOR_BYTES * growth(&disk->sectors_read, column[COLUMN_SECTORS_READ]);
    disk->write_bytes +=
        SECTOR_BYTES * growth(&disk->sectors_written, column[COLUMN_SECTORS_WRITTEN]);
    writer_sample(out, disk->read_series, now_ns, disk->read_bytes);
    writer_sample(out, disk->write_series, now_ns, disk->write_bytes);
    if (known(disk->time_ns) && now_ns > disk->time_ns) {
        double busy_ns = NS_PER_MS * growth(&disk->busy_ms, column[COLUMN_BUSY_MS]);
        writer_sample(out, disk->busy_series, disk->time_ns,
                      fmin(100 * busy_ns / (double)(now_ns - disk->time_ns), 100));
    }
    disk->time_ns = now_ns;
}

/* False if memory ran out. */
static bool read_line(struct disk_log *log)
{
    const char *text = log->blocks.lines.text;
    int64_t column[COLUMN_COUNT];
    bool numbered = scan_ints(&text, column, 2) == 2;
    const char *start = text + strspn(text, " \t");

    scan_skip_words(&text, 1);
    size_t name_size = (size_t)(text - start), count = scan_ints(&text, column, COLUMN_COUNT);
    if (!numbered || count < COLUMN_COUNT) {
        if (!numbered || count != OLD_PARTITION_COLUMN_COUNT)
            lines_skip(&log->blocks.lines, "a line of /proc/diskstats");
        return true;
    }
    if (column[COLUMN_SECTORS_READ] <= 0 && column[COLUMN_SECTORS_WRITTEN] <= 0)
        return true;
    const char *name = pool_add(&log->names, start, name_size);
    if (!name || !is_whole_disk(name))
        return name != NULL;
    const uint64_t *index = map_find(&log->by_name, map_pointer_key(name));
    struct disk *disk = index ? &log->disks.items[*index] : add_disk(log, name, column);
    if (disk && leaps(log, disk, column))
        lines_skip(&log->blocks.lines, "no more sectors than a disk can move in that time");
    else if (disk)
        update_disk(log, disk, column);
    return disk != NULL;
}

int boot_read_diskstats(struct boot_capture *capture, struct input *in, struct run *run,
                        struct error *err)
{
    struct disk_log log = {.blocks = blocks_of(in, TICK_NS, run), .run = run};

    while (blocks_next(&log.blocks, err))
        if (!read_line(&log))
            log.blocks.lines.status = error_no_memory(err);
    ARRAY_EACH(disk, &log.disks)
        writer_sample(&run->writer, disk->busy_series, disk->time_ns, NAN);
    if (log.disks.count == 0 && log.blocks.count > 0)
        writer_warn(&run->writer, "Every disk counter stays at zero, so disk traffic is unknown.");
    ARRAY_FREE(&log.disks);
    map_free(&log.by_name);
    pool_free(&log.names);
    return boot_close_log(&log.blocks, &capture->other_span);
}
