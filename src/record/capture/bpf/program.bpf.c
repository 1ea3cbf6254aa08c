/*
 * Runs in the kernel, and reports the forks, execs and exits of the watched processes. A process
 * is watched if the recorder names it in `seeds`, or if a watched one forks it.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include "events.h"
#include "kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* The kernel lends its memory-reading helpers only to a program under a GPL-compatible licence. */
char program_license[] SEC("license") = "Dual MIT/GPL";

const volatile struct program_settings settings = {};
struct program_losses losses = {};

struct process {
    __s32 pid, parent_pid;
    /*
     * Threads whose last context switch is still to come. If the process was adopted with an
     * unknown number of them, each is only counted once it begins to exit.
     */
    __s32 threads_left;
    bool threads_known;
    __u32 flags; /* enum event_flag */
    __u32 leader_status;
    __u64 start_ns, end_ns;
    __u64 cpu_ns, read_bytes, write_bytes;
    __u64 peak_rss_pages, file_pages, inherited_rss_pages;
};

/* By the address of the signal_struct, which threads share and which outlasts the pid. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 65536);
    __type(key, __u64);
    __type(value, struct process);
} processes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 65536);
    __type(key, __s32);
    __type(value, __u8);
} seeds SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

static __always_inline __u64 key_of(struct task_struct *task)
{
    return (__u64)task->signal;
}

/* The process's number in the recorder's PID namespace, or 0 if it is outside it. */
static __noinline __s32 visible_pid(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
    unsigned level = BPF_CORE_READ(pid, level);
    char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);

    for (unsigned i = 0; i <= MAX_PID_NS_LEVEL && i <= level; i++) {
        struct upid *number = (struct upid *)(numbers + i * bpf_core_type_size(struct upid));

        if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

/*
 * A macro, because a relocated field's index must be a literal. The older counters are an array of
 * a typedef, into which the verifier refuses a direct load.
 */
#define RESIDENT_PAGES(mm, kind)              \
    not_negative(                             \
        bpf_core_field_exists((mm)->rss_stat) \
            ? (mm)->rss_stat[kind].count      \
            : BPF_CORE_READ((struct mm_struct___before_6_2 *)(mm), rss_stat.count[kind].counter))

static __always_inline __u64 not_negative(__s64 count)
{
    return count > 0 ? count : 0;
}

static __always_inline __u64 file_pages(struct mm_struct *mm)
{
    return RESIDENT_PAGES(mm, MM_FILEPAGES) + RESIDENT_PAGES(mm, MM_SHMEMPAGES);
}

static __always_inline __u64 resident_pages(struct mm_struct *mm)
{
    return file_pages(mm) + RESIDENT_PAGES(mm, MM_ANONPAGES);
}

/* The kernel's mark survives exec, so it is this program's only if this one raised it. */
static __always_inline __u64 new_peak(const struct process *process, struct task_struct *task)
{
    return task->signal->maxrss > process->inherited_rss_pages ? task->signal->maxrss : 0;
}

static __always_inline void raise_peak(struct process *process, __u64 pages)
{
    if (pages > process->peak_rss_pages)
        process->peak_rss_pages = pages;
}

static __always_inline void note_peak(struct process *process, struct mm_struct *mm)
{
    raise_peak(process, mm->hiwater_rss);
    raise_peak(process, resident_pages(mm));
    process->file_pages = file_pages(mm);
}

static __always_inline void count_loss(void)
{
    losses.last_ns = bpf_ktime_get_ns();
    if (losses.first_ns == 0)
        losses.first_ns = losses.last_ns;
    __sync_fetch_and_add(&losses.count, 1);
}

static __always_inline void submit(struct event_head *head, enum event_kind kind,
                                   struct process *process, struct task_struct *task)
{
    bool filling = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >= settings.wake_at_bytes;

    head->kind = kind;
    head->pid = process->pid;
    head->parent_pid = process->parent_pid;
    head->flags = process->flags;
    process->flags &= ~EVENT_UNANNOUNCED;
    head->start_ns = process->start_ns;
    head->time_ns = process->end_ns ? process->end_ns : bpf_ktime_get_ns();
    BPF_CORE_READ_INTO(&head->name, task->group_leader, comm);
    /* The recorder drains the ring at each tick; waking it for every event would cost more. */
    bpf_ringbuf_submit(head, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* The task's process if it is watched. One that was there first is taken on at its first event. */
static __always_inline struct process *find_or_adopt(struct task_struct *task)
{
    __u64 key = key_of(task);
    struct process *process = bpf_map_lookup_elem(&processes, &key);

    if (process)
        return process;
    __s32 pid = visible_pid(task);
    if (pid == 0 || (!settings.whole_namespace && !bpf_map_lookup_elem(&seeds, &pid)))
        return bpf_map_lookup_elem(&processes, &key); /* another thread may have just done it */

    struct process adopted = {.pid = pid,
                              .parent_pid = visible_pid(task->real_parent),
                              .flags = EVENT_UNANNOUNCED,
                              .start_ns = task->group_leader->start_time,
                              .cpu_ns = task->signal->sum_sched_runtime,
                              .inherited_rss_pages = task->signal->maxrss};
    bpf_map_update_elem(&processes, &key, &adopted, BPF_NOEXIST);
    bpf_map_delete_elem(&seeds, &pid);
    process = bpf_map_lookup_elem(&processes, &key);
    if (!process)
        count_loss();
    return process;
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
    struct task_struct *forker = (struct task_struct *)arguments[0];
    struct task_struct *child = (struct task_struct *)arguments[1];
    struct process *parent = find_or_adopt(forker);

    if (child->pid != child->tgid) {
        if (parent && parent->threads_known)
            __sync_fetch_and_add(&parent->threads_left, 1);
        return 0;
    }
    /* A process outside a namespace can fork into it, as `docker exec` does. */
    if (!parent && !settings.whole_namespace)
        return 0;

    __u64 key = key_of(child);
    struct process born = {.pid = visible_pid(child),
                           .parent_pid = parent ? parent->pid : 0,
                           .threads_left = 1,
                           .threads_known = true,
                           .flags = EVENT_UNANNOUNCED,
                           .start_ns = child->start_time};
    if (born.pid == 0)
        return 0;
    if (child->mm == forker->mm)
        born.flags |= EVENT_SHARES_MEMORY;
    bpf_map_update_elem(&processes, &key, &born, BPF_ANY);

    struct process *process = bpf_map_lookup_elem(&processes, &key);
    struct fork_event *event = process ? bpf_ringbuf_reserve(&events, sizeof(*event), 0) : NULL;
    if (!event) {
        count_loss();
        return 0;
    }
    event->rss_pages = resident_pages(child->mm);
    submit(&event->head, EVENT_FORK, process, child);
    return 0;
}

/* A reservation's size must be a constant, so `room` is one of a few. */
static __always_inline void report_exec(struct process *process, struct task_struct *task,
                                        __u64 size, const __u64 room)
{
    struct exec_event *event = bpf_ringbuf_reserve(&events, sizeof(*event) + room, 0);

    if (!event) {
        process->flags |= EVENT_EXEC_LOST;
        count_loss();
        return;
    }
    process->flags &= ~EVENT_EXEC_LOST;
    event->old_peak_rss_pages = process->flags & EVENT_SHARES_MEMORY ? 0 : new_peak(process, task);
    event->argv_full_size = size;
    barrier_var(size); /* or the compiler drops the bound that the verifier needs to see */
    if (size > room)
        size = room;
    event->argv_size = size;
    if (bpf_probe_read_user(event->argv, size, (void *)task->mm->arg_start) != 0)
        event->argv_size = 0;
    submit(&event->head, EVENT_EXEC, process, task);
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    struct process *process = find_or_adopt(task);

    if (!process)
        return 0;
    if (!process->threads_known) {
        process->threads_known = true;
        __sync_fetch_and_add(&process->threads_left, 1);
    }

    /* In a ring that is half full, long arguments are cut rather than crowd out other events. */
    bool crowded = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >= 2 * settings.wake_at_bytes;
    __u64 size = task->mm->arg_end - task->mm->arg_start;
    if (size <= 128)
        report_exec(process, task, size, 128);
    else if (size <= 1024)
        report_exec(process, task, size, 1024);
    else if (size <= 4096 || crowded)
        report_exec(process, task, size, 4096);
    else if (size <= 32768)
        report_exec(process, task, size, 32768);
    else
        report_exec(process, task, size, EVENT_ARGV_LIMIT);
    process->flags &= ~EVENT_SHARES_MEMORY;
    process->peak_rss_pages = process->file_pages = 0;
    process->inherited_rss_pages = task->signal->maxrss;
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit_begun(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    struct process *process = find_or_adopt(task);
    struct mm_struct *mm = task->mm;

    if (!process)
        return 0;
    if (!process->threads_known)
        __sync_fetch_and_add(&process->threads_left, 1);
    if (mm)
        note_peak(process, mm);
    return 0;
}

/* For kernels that take the memory away before the exit tracepoint. */
SEC("tp_btf/exit_mmap")
int on_memory_freed(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    __u64 key = (__u64)BPF_CORE_READ(task, signal);
    struct process *process = bpf_map_lookup_elem(&processes, &key);

    if (process && (BPF_CORE_READ(task, flags) & PF_EXITING))
        note_peak(process, (struct mm_struct *)arguments[0]);
    return 0;
}

static __always_inline bool switching_for_good(struct task_struct *task)
{
    if (bpf_core_field_exists(task->__state))
        return task->__state == TASK_DEAD;
    return ((struct task_struct___before_5_14 *)task)->state == TASK_DEAD;
}

static __always_inline void report_exit(struct process *process, struct task_struct *task)
{
    struct signal_struct *signal = task->signal;
    struct exit_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);

    if (!event) {
        count_loss();
        return;
    }
    raise_peak(process, new_peak(process, task));
    if (bpf_core_field_exists(task->ioac.read_bytes))
        process->flags |= EVENT_HAS_IO;
    event->cpu_ns = process->cpu_ns;
    event->read_bytes = process->read_bytes;
    event->write_bytes = process->write_bytes;
    event->peak_rss_pages = process->peak_rss_pages;
    event->file_pages = process->file_pages;
    event->wait_status =
        signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code : process->leader_status;
    submit(&event->head, EVENT_EXIT, process, task);
}

/*
 * A thread's CPU time is only whole at its last context switch. This runs at every switch on the
 * machine, so the first test must dismiss nearly all of them.
 */
SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[1];

    if (task->exit_state == 0)
        return 0;
    __u64 key = key_of(task);
    struct process *process = bpf_map_lookup_elem(&processes, &key);
    if (!process)
        return 0;

    /* The parent that it woke may preempt it, and keep it from its last switch for a while. */
    bool all_exiting = task->signal->live.counter == 0;
    if (all_exiting && process->threads_left <= 1 && process->end_ns == 0)
        process->end_ns = bpf_ktime_get_ns();
    if (!switching_for_good(task))
        return 0;

    __sync_fetch_and_add(&process->cpu_ns, task->se.sum_exec_runtime);
    if (bpf_core_field_exists(task->ioac.read_bytes)) {
        __sync_fetch_and_add(&process->read_bytes, task->ioac.read_bytes);
        __sync_fetch_and_add(&process->write_bytes, task->ioac.write_bytes);
    }
    if (task->pid == task->tgid)
        process->leader_status = task->exit_code;
    __sync_fetch_and_add(&process->threads_left, -1);
    if (*(volatile __s32 *)&process->threads_left > 0 || task->signal->live.counter != 0)
        return 0;
    /* An adopted first thread may have left `live` and not yet have reached its tracepoint. */
    if (!process->threads_known && task->group_leader->exit_state == 0)
        return 0;

    /* Two threads can get here at once; the one whose deletion succeeds reports. */
    struct process ended = *process;
    if (bpf_map_delete_elem(&processes, &key) == 0)
        report_exit(&ended, task);
    return 0;
}
