#include "record/capture/ptrace/tracee.h"

#include "base/error.h"

#ifdef __x86_64__
#include <elf.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "base/file.h"
#include "record/os/procfs.h"

enum {
    CODE_SEGMENT_64 = 0x33,
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
    EPOLL_PWAIT2 = 441,           /* which older headers lack */
    PATH_BYTES = 4096,
};

static bool peek(pid_t pid, uint64_t address, uint64_t *word)
{
    errno = 0;
    *word = (uint64_t)ptrace(PTRACE_PEEKDATA, pid, address, 0);
    return errno == 0;
}

static bool poke_bytes(pid_t pid, uint64_t address, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, MIN(sizeof(word), size - at));
        if (ptrace(PTRACE_POKEDATA, pid, address + at, word) < 0)
            return false;
    }
    return true;
}

/* Reads the path that was given to exec, and returns where the kernel put it, or 0. */
static uint64_t exec_path(int proc, pid_t pid, char path[PATH_BYTES])
{
    Elf64_auxv_t entries[128];
    ssize_t size = procfs_read(proc, pid, "auxv", (char *)entries, sizeof(entries));
    uint64_t address = 0, word;

    for (ssize_t i = 0; i < size / (ssize_t)sizeof(*entries); i++)
        if (entries[i].a_type == AT_EXECFN)
            address = entries[i].a_un.a_val;
    for (size_t at = 0; at < PATH_BYTES && peek(pid, address + at, &word); at += sizeof(word)) {
        memcpy(path + at, &word, sizeof(word));
        if (memchr(&word, 0, sizeof(word)))
            return address;
    }
    return 0;
}

/* The path leads elsewhere if it was a script's, or a descriptor that the exec closed. */
static bool leads_to_program(int proc, pid_t pid, const char *path)
{
    char own[32], given[PATH_BYTES + 32];
    struct stat program, found;

    snprintf(own, sizeof(own), "%d/exe", pid);
    snprintf(given, sizeof(given), "%d/%s/%s", pid, *path == '/' ? "root" : "cwd", path);
    return fstatat(proc, own, &program, 0) == 0 && fstatat(proc, given, &found, 0) == 0 &&
           program.st_dev == found.st_dev && program.st_ino == found.st_ino;
}

bool tracee_repeat_exec(int proc, pid_t pid)
{
    static const unsigned char code[] = {
        0xb8, SYS_execve,
        0,    0,
        0,          /* mov eax, SYS_execve */
        0x0f, 0x05, /* syscall */
        0xbf, 126,
        0,    0,
        0, /* mov edi, 126 */
        0xb8, SYS_exit_group,
        0,    0,
        0,          /* mov eax, SYS_exit_group */
        0x0f, 0x05, /* syscall */
    };
    static const char self[] = "/proc/self/exe";
    struct user_regs_struct registers;
    char path[PATH_BYTES];
    uint64_t count;

    /* The new stack holds the number of arguments, then argv, then the environment. */
    if (ptrace(PTRACE_GETREGS, pid, 0, &registers) < 0 || registers.cs != CODE_SEGMENT_64 ||
        !peek(pid, registers.rsp, &count))
        return false;
    registers.rsi = registers.rsp + 8;
    registers.rdx = registers.rsp + 8 * (count + 2);
    registers.rdi = exec_path(proc, pid, path);
    if (registers.rdi == 0 || !leads_to_program(proc, pid, path)) {
        registers.rdi = registers.rsp - 64;
        if (!poke_bytes(pid, registers.rdi, self, sizeof(self)))
            return false;
    }
    return poke_bytes(pid, registers.rip, code, sizeof(code)) &&
           ptrace(PTRACE_SETREGS, pid, 0, &registers) == 0;
}

/* A wait with a time limit would start it afresh, while a caller that gets EINTR knows the rest. */
static bool waits_without_limit(const struct user_regs_struct *registers)
{
    switch (registers->orig_rax) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)registers->r10 < 0;
    case EPOLL_PWAIT2:
    case SYS_semtimedop:
        return registers->r10 == 0;
    case SYS_rt_sigtimedwait:
        return registers->rdx == 0;
    case SYS_io_getevents:
        return registers->r8 == 0;
    default:
        return registers->orig_rax == SYS_semop;
    }
}

void tracee_resume_wait(pid_t thread)
{
    struct user_regs_struct registers;

    if (ptrace(PTRACE_GETREGS, thread, 0, &registers) == 0 && (long)registers.rax == -EINTR &&
        registers.cs == CODE_SEGMENT_64 && waits_without_limit(&registers))
        ptrace(PTRACE_POKEUSER, thread, offsetof(struct user_regs_struct, rax),
               (long)-RESTART_UNLESS_HANDLED);
}
#else
bool tracee_repeat_exec(int proc UNUSED, pid_t pid UNUSED)
{
    return false;
}

void tracee_resume_wait(pid_t thread UNUSED)
{
}
#endif
