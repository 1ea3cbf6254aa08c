/* Throughput and utilization of each whole disk. */
#ifndef RUNCHART_RECORD_HOST_DISKS_H
#define RUNCHART_RECORD_HOST_DISKS_H

#include "record/session/session.h"

struct disk {
    char name[40];
    bool whole;                 /* others are listed only so that they are not asked about again */
    uint32_t read, write, busy; /* series */
    int64_t sectors_read, sectors_written, busy_ms, read_ns; /* at the last reading */
    int64_t read_bytes, write_bytes;                         /* since the first */
    double busy_percent;
};

/* A zeroed one knows no disk yet. */
struct disks {
    ARRAY(struct disk) known;
};

/* Takes in the text of /proc/diskstats. `sys` is the open /sys. */
void disks_sample(struct disks *disks, struct session *session, int sys, const char *text,
                  int64_t now_ns);
void disks_stop(struct disks *disks, struct session *session);
void disks_free(struct disks *disks);

/* A share in percent, to a tenth, which is all that the kernel's counters support. */
double host_percent(int64_t part, int64_t whole);

#endif
