/*
 * The few kernel fields that the BPF program reads. libbpf finds each one by name in the running
 * kernel's type information, so their order here means nothing. What follows three underscores in
 * a name is ignored, which lets two layouts of one struct be declared.
 */
#ifndef RUNCHART_RECORD_CAPTURE_BPF_KERNEL_H
#define RUNCHART_RECORD_CAPTURE_BPF_KERNEL_H

#include <linux/types.h>

#define PF_EXITING 0x4
#define TASK_DEAD 0x80
#define SIGNAL_GROUP_EXIT 0x4
#define MAX_PID_NS_LEVEL 32

enum {
    MM_FILEPAGES = 0,
    MM_ANONPAGES = 1,
    MM_SHMEMPAGES = 3,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pid_namespace {
    struct {
        unsigned inum;
    } ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
};

struct percpu_counter {
    __s64 count;
};

struct mm_struct {
    unsigned long arg_start, arg_end, hiwater_rss;
    struct percpu_counter rss_stat[4];
};

struct mm_struct___before_6_2 {
    struct {
        struct {
            long counter;
        } count[4];
    } rss_stat;
};

struct signal_struct {
    struct {
        int counter;
    } live;
    unsigned flags;
    int group_exit_code;
    unsigned long maxrss;
    unsigned long long sum_sched_runtime;
};

struct task_struct {
    unsigned __state, flags;
    int exit_state, exit_code, pid, tgid;
    __u64 start_time;
    char comm[16];
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct mm_struct *mm;
    struct {
        __u64 sum_exec_runtime;
    } se;
    struct {
        __u64 read_bytes, write_bytes;
    } ioac;
};

struct task_struct___before_5_14 {
    long state;
};

#pragma clang attribute pop

#endif
