#include "record/host/disks.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"

/* The numbers after a device's name. Later kernels append more. */
enum {
    SECTORS_READ = 2,
    SECTORS_WRITTEN = 6,
    BUSY_MS = 9,
    FIELDS,
    SECTOR_BYTES = 512
};

double host_percent(int64_t part, int64_t whole)
{
    return whole > 0 ? round(1000.0 * (double)CLAMP(part, 0, whole) / (double)whole) / 10 : NAN;
}

static bool has_entries(int parent, const char *folder)
{
    int fd = openat(parent, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), count = 0;
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    if (listing)
        closedir(listing);
    else
        file_close(&fd);
    return count > 0;
}

/* /sys/block has no partitions. Of its devices, those count whose bytes are counted nowhere else.
 */
static bool is_whole_disk(int sys, const char *name)
{
    static const char *const not_storage[] = {"loop", "ram", "zram", "nullb", "dm-", "md"};
    char path[64];
    int64_t hidden = 0;

    snprintf(path, sizeof(path), "block/%s", name);
    for (char *slash = path + strlen("block/"); (slash = strchr(slash, '/'));)
        *slash = '!';
    int device = openat(sys, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (device < 0)
        return false;
    /* One path of a multipath NVMe disk is hidden, and repeats the disk's bytes. */
    file_read_int(device, "hidden", &hidden);
    bool whole = !hidden && !has_entries(device, "slaves");
    for (size_t i = 0; whole && i < COUNT_OF(not_storage); i++)
        whole =
            !text_starts_with(name, not_storage[i]) || faccessat(device, "device", F_OK, 0) == 0;
    close(device);
    return whole;
}

/* The file keeps its order, so the disk after the last one is nearly always the one. */
static struct disk *find_disk(struct disks *disks, struct session *session, int sys,
                              const char *name, size_t expected)
{
    for (size_t i = 0; i < disks->known.count; i++) {
        struct disk *disk = &disks->known.items[(expected + i) % disks->known.count];
        if (strcmp(disk->name, name) == 0)
            return disk;
    }
    struct disk disk = {.whole = is_whole_disk(sys, name), .read_ns = UNKNOWN, .busy_percent = NAN};
    snprintf(disk.name, sizeof(disk.name), "%s", name);
    if (disk.whole) {
        uint32_t track = writer_track(session->out, TRACK_DISK, session->host_track, name, UNKNOWN);
        disk.read = writer_series(session->out, track, METRIC_DISK_READ);
        disk.write = writer_series(session->out, track, METRIC_DISK_WRITE);
        disk.busy = writer_series(session->out, track, METRIC_DISK_BUSY);
    }
    return ARRAY_PUSH(&disks->known, disk) ? &disks->known.items[disks->known.count - 1] : NULL;
}

static void write_disk(struct disk *disk, struct run_writer *out, const int64_t *fields,
                       int64_t now_ns)
{
    if (known(disk->read_ns) && now_ns > disk->read_ns) {
        /* A counter that falls belongs to a device that was replaced. */
        disk->read_bytes += MAX(fields[SECTORS_READ] - disk->sectors_read, 0) * SECTOR_BYTES;
        disk->write_bytes += MAX(fields[SECTORS_WRITTEN] - disk->sectors_written, 0) * SECTOR_BYTES;
        disk->busy_percent =
            host_percent((fields[BUSY_MS] - disk->busy_ms) * NS_PER_MS, now_ns - disk->read_ns);
        writer_sample(out, disk->busy, disk->read_ns, disk->busy_percent);
    } else if (known(disk->read_ns)) {
        return;
    }
    writer_sample(out, disk->read, now_ns, (double)disk->read_bytes);
    writer_sample(out, disk->write, now_ns, (double)disk->write_bytes);
    disk->sectors_read = fields[SECTORS_READ];
    disk->sectors_written = fields[SECTORS_WRITTEN];
    disk->busy_ms = fields[BUSY_MS];
    disk->read_ns = now_ns;
}

void disks_sample(struct disks *disks, struct session *session, int sys, const char *text,
                  int64_t now_ns)
{
    size_t index = 0;

    for (const char *at = text; *at; at += strcspn(at, "\n"), at += *at == '\n', index++) {
        char name[sizeof(((struct disk *)0)->name)];
        int64_t fields[FIELDS];

        scan_skip_words(&at, 2);
        at += strspn(at, " ");
        size_t length = strcspn(at, " \n");
        if (length == 0 || length >= sizeof(name))
            continue;
        memcpy(name, at, length);
        name[length] = '\0';
        at += length;
        struct disk *disk = find_disk(disks, session, sys, name, index);
        if (disk && disk->whole && scan_ints(&at, fields, FIELDS) == FIELDS)
            write_disk(disk, session->out, fields, now_ns);
    }
}

void disks_stop(struct disks *disks, struct session *session)
{
    ARRAY_EACH(disk, &disks->known)
        if (disk->whole && !isnan(disk->busy_percent))
            writer_sample(session->out, disk->busy, disk->read_ns, disk->busy_percent);
}

void disks_free(struct disks *disks)
{
    ARRAY_FREE(&disks->known);
}
