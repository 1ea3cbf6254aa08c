/* One boot's capture, as its logs are read. */
#ifndef RUNCHART_IMPORT_FORMATS_BOOTCHART_CAPTURE_H
#define RUNCHART_IMPORT_FORMATS_BOOTCHART_CAPTURE_H

#include "base/clock.h"
#include "import/formats/importer.h"
#include "import/text/blocks.h"

/* Stamps and the kernel's counters are both in hundredths of a second. */
#define TICK_NS (10 * NS_PER_MS)

enum {
    MOST_CORES = 1024,
    LATEST_COPY_TICKS = 500, /* after its stamp, that a busy logger copies a file */
};

enum log_kind {
    LOG_NONE,
    LOG_HEADER,
    LOG_STAT,
    LOG_DISKSTATS,
    LOG_MEMINFO,
    LOG_NETDEV,
    LOG_PS,
    LOG_TASKSTATS,
    LOG_PACCT,
    LOG_PATERNITY,
    LOG_CMDLINE,
    LOG_DMESG,
    LOG_KIND_COUNT,
};

enum process_series {
    PROCESS_CPU,
    PROCESS_STATE,
    PROCESS_RSS,
    PROCESS_IO_DELAY,
    PROCESS_SERIES_COUNT,
};

/* Keeps only the readings at which a value changes, and for a counter the one before. */
struct sparse_series {
    struct readings readings;
    struct point latest;
    bool latest_kept;
};

struct boot_process {
    const char *name;
    int64_t pid, parent_pid; /* the parent at the first sighting */
    int64_t start_ticks;     /* with the pid, its identity; UNKNOWN in taskstats.log */
    int64_t start_ns, seen_ns;
    int64_t first_block, last_block;
    int64_t cpu_ns, io_delay_ns, peak_rss_bytes;
    int64_t stated_cpu_ns, stated_io_delay_ns; /* in taskstats.log, where they can fall */
    uint32_t earlier;                          /* the process that had the pid before, or NO_ID */
    uint32_t task;
    bool visited;
    struct sparse_series series[PROCESS_SERIES_COUNT];
};

struct log_span {
    int64_t block_count, first_ns, last_ns;
};

struct boot_command {
    const char *argv;
    uint32_t size;
};

struct boot_capture {
    unsigned kinds_read;
    struct log_span process_span, cpu_span, other_span;
    int64_t boot_time_s; /* Unix time, or 0 */
    int64_t busy_ticks;

    struct pool texts;
    ARRAY(struct boot_process) processes;
    struct map process_by_pid; /* the latest */
    int64_t last_whole_block;  /* a process that this one lacks has ended; 0 if none shows that */

    /* By pid, from the logs without times. */
    struct map fork_parents, exit_parents, wait_statuses, command_by_pid;
    ARRAY(struct boot_command) commands;
    int64_t exit_count;
};

typedef int boot_log_reader(struct boot_capture *capture, struct input *in, struct run *run,
                            struct error *err);

boot_log_reader boot_read_stat, boot_read_diskstats, boot_read_meminfo, boot_read_netdev;
boot_log_reader boot_read_ps, boot_read_taskstats;
boot_log_reader boot_read_header, boot_read_pacct, boot_read_paternity, boot_read_cmdline,
    boot_read_dmesg;

/* Notes the log's span, and closes it. */
int boot_close_log(struct block_reader *blocks, struct log_span *span);

int boot_write_processes(struct boot_capture *capture, struct run *run, struct error *err);

#endif
