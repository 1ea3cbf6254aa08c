/*
 * What an exec left on a process's new stack. Copying that out takes one system call, where the
 * same from /proc takes three files, each of which the kernel must first make.
 */
#ifndef RUNCHART_RECORD_CAPTURE_PTRACE_EXEC_STACK_H
#define RUNCHART_RECORD_CAPTURE_PTRACE_EXEC_STACK_H

#include "base/buffer.h"
#include "record/os/procfs.h"

/* A zeroed one is empty. The texts last until the next read. */
struct exec_stack {
    char name[PROC_NAME_BYTES];     /* as the kernel has it */
    const char *argv, *environment; /* each entry with its NUL; NULL if unknown */
    size_t argv_size, environment_size;
    struct buffer copy, arguments;
};

/* For a tracee that is stopped at the end of its exec. */
void exec_stack_read(struct exec_stack *stack, int proc, pid_t pid);
void exec_stack_free(struct exec_stack *stack);

#endif
