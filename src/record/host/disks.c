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

/* /sys/block has no partitions. Of its devices, those count that are not built on others. */
static bool is_whole_disk(int sys, const char *name)
{
    static const char *const not_storage[] = {"loop", "ram", "zram", "nullb", "dm-", "md"};
    char path[64];

    snprintf(path, sizeof(path), "block/%s", name);
    for (char *slash = path + strlen("block/"); (slash = strchr(slash, '/'));)
        *slash = '!';
    int device = openat(sys, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (device < 0)
        return false;
    bool whole = !has_entries(device, "slaves");
    for (size_t i = 0; whole && i < COUNT_OF(not_storage); i++)
        whole =
            !text_starts_with(name, not_storage[i]) || faccessat(device, "device", F_OK, 0) == 0;
    close(device);
    return whole;
}

static uint32_t find_disk(struct disks *disks, struct session *session, const char *name)
{
    struct disk disk = {.read_ns = UNKNOWN, .busy_percent = NAN};

    for (uint32_t i = 0; i < disks->whole.count; i++)
        if (strcmp(disks->whole.items[i].name, name) == 0)
            return i;
    uint32_t track = writer_track(session->out, TRACK_DISK, session->host_track, name, UNKNOWN);
    disk.read = writer_series(session->out, track, METRIC_DISK_READ);
    disk.write = writer_series(session->out, track, METRIC_DISK_WRITE);
    disk.busy = writer_series(session->out, track, METRIC_DISK_BUSY);
    snprintf(disk.name, sizeof(disk.name), "%s", name);
    return ARRAY_PUSH(&disks->whole, disk) ? (uint32_t)disks->whole.count - 1 : NO_ID;
}

/* The file keeps its order, so the device after the last one is nearly always the one. */
static struct block_device *find_device(struct disks *disks, struct session *session, int sys,
                                        const char *name, size_t expected)
{
    struct block_device device = {.disk = NO_ID, .sectors_read = UNKNOWN};
    unsigned subsystem, controller, namespace;
    char visible[sizeof(device.name)];

    for (size_t i = 0; i < disks->devices.count; i++) {
        struct block_device *old = &disks->devices.items[(expected + i) % disks->devices.count];
        if (strcmp(old->name, name) == 0)
            return old;
    }
    snprintf(device.name, sizeof(device.name), "%s", name);
    /* The kernel names a hidden path to the disk nvme0n1 after its controller: nvme0c2n1. */
    device.is_path = sscanf(name, "nvme%uc%un%u", &subsystem, &controller, &namespace) == 3;
    if (device.is_path)
        snprintf(visible, sizeof(visible), "nvme%un%u", subsystem, namespace);
    if (device.is_path || is_whole_disk(sys, name))
        device.disk = find_disk(disks, session, device.is_path ? visible : name);
    return ARRAY_PUSH(&disks->devices, device) ? &disks->devices.items[disks->devices.count - 1]
                                               : NULL;
}

static void count_device(struct disk *disk, struct block_device *device, const int64_t *fields)
{
    struct disk_traffic *traffic = device->is_path ? &disk->paths : &disk->own;

    /* A counter that falls belongs to a device that was replaced. */
    if (known(device->sectors_read)) {
        traffic->read_bytes += MAX(fields[SECTORS_READ] - device->sectors_read, 0) * SECTOR_BYTES;
        traffic->write_bytes +=
            MAX(fields[SECTORS_WRITTEN] - device->sectors_written, 0) * SECTOR_BYTES;
        disk->busy_ms = MAX(disk->busy_ms, fields[BUSY_MS] - device->busy_ms);
    }
    device->sectors_read = fields[SECTORS_READ];
    device->sectors_written = fields[SECTORS_WRITTEN];
    device->busy_ms = fields[BUSY_MS];
    disk->is_listed = true;
}

/* Up to Linux 6.1 only the paths count a multipath disk's bytes. Later, the disk repeats them. */
static void write_disk(struct disk *disk, struct run_writer *out, int64_t now_ns)
{
    if (known(disk->read_ns)) {
        disk->busy_percent = host_percent(disk->busy_ms * NS_PER_MS, now_ns - disk->read_ns);
        writer_sample(out, disk->busy, disk->read_ns, disk->busy_percent);
    }
    writer_sample(out, disk->read, now_ns,
                  (double)MAX(disk->own.read_bytes, disk->paths.read_bytes));
    writer_sample(out, disk->write, now_ns,
                  (double)MAX(disk->own.write_bytes, disk->paths.write_bytes));
    disk->is_listed = false;
    disk->busy_ms = 0;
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
        struct block_device *device = find_device(disks, session, sys, name, index);
        if (device && device->disk != NO_ID && scan_ints(&at, fields, FIELDS) == FIELDS)
            count_device(&disks->whole.items[device->disk], device, fields);
    }
    ARRAY_EACH(disk, &disks->whole)
        if (disk->is_listed && now_ns > disk->read_ns)
            write_disk(disk, session->out, now_ns);
}

void disks_stop(struct disks *disks, struct session *session)
{
    ARRAY_EACH(disk, &disks->whole)
        if (!isnan(disk->busy_percent))
            writer_sample(session->out, disk->busy, disk->read_ns, disk->busy_percent);
}

void disks_free(struct disks *disks)
{
    ARRAY_FREE(&disks->devices);
    ARRAY_FREE(&disks->whole);
}
