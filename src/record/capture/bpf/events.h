/* What the BPF program and the recorder say to each other. Both compile this. */
#ifndef RUNCHART_RECORD_CAPTURE_BPF_EVENTS_H
#define RUNCHART_RECORD_CAPTURE_BPF_EVENTS_H

#include <linux/types.h>

#define EVENT_NAME_SIZE 16
#define EVENT_ARGV_LIMIT (128 * 1024)

enum event_kind {
    EVENT_FORK,
    EVENT_EXEC,
    EVENT_EXIT,
};

enum event_flag {
    EVENT_UNANNOUNCED = 1 << 0,   /* no event about this process came before */
    EVENT_EXEC_LOST = 1 << 1,     /* the event for its latest exec was lost */
    EVENT_SHARES_MEMORY = 1 << 2, /* with its parent, since a vfork */
    EVENT_HAS_IO = 1 << 3,        /* the kernel counts bytes */
};

/* Every event says who it is about, so that it can be used when earlier ones were lost. */
struct event_head {
    __u32 kind;
    __s32 pid, parent_pid; /* as the recorder's PID namespace numbers them */
    __u32 flags;
    __u64 start_ns, time_ns;
    char name[EVENT_NAME_SIZE];
};

struct fork_event {
    struct event_head head;
    __u64 rss_pages;
};

struct exec_event {
    struct event_head head;
    __u64 old_peak_rss_pages; /* 0 if unknown */
    __u32 argv_size, argv_full_size;
    char argv[];
};

struct exit_event {
    struct event_head head;
    __u64 cpu_ns, read_bytes, write_bytes;
    __u64 peak_rss_pages, file_pages; /* 0 if unknown */
    __u32 wait_status;
};

/* Fixed before the program is loaded. */
struct program_settings {
    __u64 wake_at_bytes; /* how full the ring gets before the recorder is woken */
    __u32 pid_namespace; /* the inode number of the recorder's */
    __u32 whole_namespace;
};

struct program_losses {
    __u64 count, first_ns, last_ns;
};

#endif
