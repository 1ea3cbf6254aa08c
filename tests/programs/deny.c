/* deny [CALL...] -- COMMAND: runs it with those system calls refused, as a container would. */
#include <stdio.h>

#ifdef __linux__
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int install(struct sock_filter *filter, size_t size)
{
    struct sock_fprog program = {(unsigned short)(size / sizeof(*filter)), filter};

    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

/* The ioctl is known by the type and number in its low bits, and is answered as an old kernel
 * would. */
static int deny_pidfd_info(void)
{
    enum {
        LOW_WORD = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0
    };
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1]) + LOW_WORD),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xffff),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0xff0b, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTTY),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    return install(filter, sizeof(filter));
}

static int deny(const char *name)
{
    static const struct {
        const char *name;
        unsigned number;
    } calls[] = {{"bpf", SYS_bpf},
                 {"ptrace", SYS_ptrace},
                 {"perf_event_open", SYS_perf_event_open},
                 {"kcmp", SYS_kcmp},
                 {"process_vm_readv", SYS_process_vm_readv},
                 {"socket", SYS_socket},
                 {"pidfd_open", SYS_pidfd_open},
                 {"process_vm_readv", SYS_process_vm_readv},
                 {"inotify_init1", SYS_inotify_init1},
                 {"timerfd_create", SYS_timerfd_create}};

    if (strcmp(name, "PIDFD_GET_INFO") == 0)
        return deny_pidfd_info();
    for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++) {
        struct sock_filter filter[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };

        if (strcmp(name, calls[i].name) == 0)
            return install(filter, sizeof(filter));
    }
    errno = EINVAL;
    return -1;
}

int main(int argc, char **argv)
{
    int at = 1;

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    for (; at < argc && strcmp(argv[at], "--") != 0; at++) {
        if (deny(argv[at]) != 0) {
            perror(argv[at]);
            return 2;
        }
    }
    if (at + 1 < argc)
        execvp(argv[at + 1], argv + at + 1);
    fputs("usage: deny [CALL...] -- COMMAND [ARG...]\n", stderr);
    return 2;
}
#else
int main(void)
{
    fputs("deny: seccomp needs Linux\n", stderr);
    return 2;
}
#endif
