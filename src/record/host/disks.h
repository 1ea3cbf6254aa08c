/* Throughput and utilization of each whole disk. */
#ifndef RUNCHART_RECORD_HOST_DISKS_H
#define RUNCHART_RECORD_HOST_DISKS_H

#include "record/session/session.h"

struct disk_traffic {
    int64_t read_bytes, write_bytes;
};

/* A whole disk. A multipath one is counted by its own line of diskstats, or by those of its paths.
 */
struct disk {
    char name[40];
    uint32_t read, write, busy;     /* series */
    struct disk_traffic own, paths; /* since the first reading */
    bool is_listed;                 /* in the current reading */
    int64_t busy_ms;                /* since the last reading, on its busiest line */
    int64_t read_ns;                /* of the last reading */
    double busy_percent;
};

/* A line of diskstats. Those of no disk are kept so that they are not asked about again. */
struct block_device {
    char name[40];
    uint32_t disk; /* an index, or NO_ID */
    bool is_path;
    int64_t sectors_read, sectors_written, busy_ms; /* at the last reading, or UNKNOWN */
};

/* A zeroed one knows no disk yet. */
struct disks {
    ARRAY(struct block_device) devices;
    ARRAY(struct disk) whole;
};

/* Takes in the text of /proc/diskstats. `sys` is the open /sys. */
void disks_sample(struct disks *disks, struct session *session, int sys, const char *text,
                  int64_t now_ns);
void disks_stop(struct disks *disks, struct session *session);
void disks_free(struct disks *disks);

/* A share in percent, to a tenth, which is all that the kernel's counters support. */
double host_percent(int64_t part, int64_t whole);

#endif
