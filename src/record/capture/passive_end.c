#include "record/capture/passive_end.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/capture/claim.h"

/* PIDFD_GET_INFO, which older headers lack. It has had the status since Linux 6.15. */
struct pidfd_answer {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};
#define PIDFD_ASK _IOWR(0xFF, 11, struct pidfd_answer)
#define PIDFD_ANSWER_EXIT (1U << 3)

int open_pidfd(UNUSED pid_t pid)
{
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, pid, 0);
#else
    return -1;
#endif
}

bool pidfds_tell_status(void)
{
    struct pidfd_answer answer = {0};
    int pidfd = open_pidfd(getpid());

    if (pidfd < 0)
        return false;
    bool answered = ioctl(pidfd, PIDFD_ASK, &answer) == 0;
    close(pidfd);
    return answered;
}

static int64_t status_after_reaping(int pidfd)
{
    struct pidfd_answer answer = {.mask = PIDFD_ANSWER_EXIT};

    if (pidfd < 0 || ioctl(pidfd, PIDFD_ASK, &answer) != 0 || !(answer.mask & PIDFD_ANSWER_EXIT))
        return UNKNOWN;
    return answer.wait_status;
}

/* /proc shows a status of 0 to those who may not see it; they may not follow this link either. */
static bool may_see_status(int proc, pid_t pid)
{
    char path[32], target;

    snprintf(path, sizeof(path), "%d/exe", (int)pid);
    int link = openat(proc, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (link < 0)
        return false;
    bool allowed = readlinkat(link, "", &target, 1) >= 0 || errno == ENOENT;
    close(link);
    return allowed;
}

static void read_remains(int proc, const struct process *process, const struct proc_stat *stat,
                         struct process_end *end)
{
    struct proc_status status;
    int64_t cpu_ns = process_cpu_ns(process->pid);

    /* Until its last context switch, the clock lacks the present time slice. */
    end->own.cpu_ns = cpu_ns > 0 ? cpu_ns : UNKNOWN;
    end->estimated = stat->state != 'Z';
    end->wait_status = stat->wait_status;
    if (!known(end->wait_status) && may_see_status(proc, process->pid))
        end->wait_status = 0;
    if (!process->threaded)
        procfs_io(proc, process->pid, true, &end->own);
    if (stat->virtual_bytes > 0 && procfs_status(proc, process->pid, &status)) {
        end->peak_rss_bytes = status.peak_rss_bytes;
        end->file_rss_bytes = status.file_bytes;
    }
    end->estimated |= !known(end->peak_rss_bytes) && known(process->peak_rss_bytes);
}

bool passive_read_end(int proc, const struct process *process, int pidfd, struct process_end *end)
{
    struct proc_stat stat;

    *end = PROCESS_END_UNKNOWN;
    if (procfs_stat(proc, process->pid, &stat)) {
        if (!claim_is_exiting(&stat) || stat.parent == getpid())
            return false;
        read_remains(proc, process, &stat, end);
    }
    if (!known(end->wait_status))
        end->wait_status = status_after_reaping(pidfd);
    return true;
}
