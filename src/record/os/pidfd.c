#include "record/os/pidfd.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/unknown.h"

/* PIDFD_GET_INFO, which older headers lack. */
struct pidfd_answer {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};
#define PIDFD_ASK _IOWR(0xFF, 11, struct pidfd_answer)
#define PIDFD_ANSWER_EXIT (1U << 3)

int pidfd_of(pid_t pid UNUSED)
{
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, pid, 0);
#else
    errno = ENOSYS;
    return -1;
#endif
}

int64_t pidfd_wait_status(int pidfd)
{
    struct pidfd_answer answer = {.mask = PIDFD_ANSWER_EXIT};

    if (pidfd < 0 || ioctl(pidfd, PIDFD_ASK, &answer) != 0 || !(answer.mask & PIDFD_ANSWER_EXIT))
        return UNKNOWN;
    return answer.wait_status;
}
