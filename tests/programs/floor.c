/*
 * floor TIER COMMAND...
 *
 * Runs a command under the kernel mechanism of a capture tier, and reads nothing: the least that
 * the tier can cost.
 */
#include <stdio.h>

#ifdef __linux__
#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* An empty program at every context switch. */
static bool hook_bpf(pid_t command)
{
    static const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                                  {.code = BPF_JMP | BPF_EXIT}};
    static union bpf_attr load, attach; /* the kernel wants their unused bytes to be zero */

    (void)command;
    load.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    load.insns = (uintptr_t)return_zero;
    load.insn_cnt = 2;
    load.license = (uintptr_t) "Dual MIT/GPL";
    long program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
    if (program < 0)
        return false;
    attach.raw_tracepoint.name = (uintptr_t) "sched_switch";
    attach.raw_tracepoint.prog_fd = (uint32_t)program;
    return syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attach, sizeof(attach)) >= 0;
}

static bool hook_ptrace(pid_t command)
{
    return ptrace(PTRACE_SEIZE, command, 0,
                  PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                      PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT) == 0;
}

static int run(bool (*hook)(pid_t command), char **argv)
{
    int gate[2], status;
    char byte;

    if (pipe(gate) != 0)
        return 2;
    pid_t command = fork();
    if (command == 0) {
        close(gate[1]);
        if (read(gate[0], &byte, 1) == 1)
            execvp(argv[0], argv);
        _exit(127);
    }
    if (command < 0 || !hook(command) || write(gate[1], "", 1) != 1) {
        perror("floor");
        return 2;
    }
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status))
            ptrace(PTRACE_CONT, pid, 0, status >> 16 ? 0 : WSTOPSIG(status));
        else if (pid == command)
            return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    }
    return 1;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*hook)(pid_t command);
    } tiers[] = {{"bpf", hook_bpf}, {"ptrace", hook_ptrace}};

    for (size_t i = 0; argc > 2 && i < sizeof(tiers) / sizeof(tiers[0]); i++) {
        if (strcmp(argv[1], tiers[i].name) == 0)
            return run(tiers[i].hook, argv + 2);
    }
    fputs("usage: floor bpf|ptrace COMMAND...\n", stderr);
    return 2;
}
#else
int main(void)
{
    fputs("floor: needs Linux\n", stderr);
    return 2;
}
#endif
