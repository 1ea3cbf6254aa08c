#include "record/capture/ptrace/exec_stack.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/text.h"
#include "record/tree/tree.h"

enum {
    GET_SYSCALL_INFO = 0x420e,
    ARCH_IS_64_BIT = 31
};
enum {
    COPY_BYTES = 32768
};

/* The start of the kernel's ptrace_syscall_info, from Linux 5.3. */
struct stop_info {
    uint32_t kind, architecture;
    uint64_t instruction, stack;
};

/* The stack holds argc, argv, the environment and the auxiliary vector, and above them their texts.
 */
static bool parse(struct exec_stack *stack, uint64_t address, size_t size)
{
    const uint64_t *words = (const uint64_t *)(const void *)stack->copy.data;
    size_t count = size / sizeof(*words), first_variable = words[0] + 2, at = first_variable;
    uint64_t path = 0;

    if (words[0] == 0 || words[0] >= count)
        return false;
    while (at < count && words[at] != 0)
        at++;
    for (at++; at + 1 < count && words[at] != AT_NULL; at += 2)
        if (words[at] == AT_EXECFN)
            path = words[at + 1];
    if (path == 0)
        return false;

    /* In this order, one after the other. */
    uint64_t arguments = words[1], variables = words[first_variable] ? words[first_variable] : path;
    if (arguments < address || variables <= arguments || path < variables ||
        path - address >= size ||
        !memchr(stack->copy.data + (path - address), '\0', size - (path - address)))
        return false;
    stack->argv = stack->copy.data + (arguments - address);
    stack->argv_size = variables - arguments;
    stack->environment = stack->copy.data + (variables - address);
    stack->environment_size = path - variables;
    snprintf(stack->name, sizeof(stack->name), "%.*s", KERNEL_NAME_LENGTH,
             text_base_name(stack->copy.data + (path - address)));
    return true;
}

static bool copy_stack(struct exec_stack *stack, pid_t pid)
{
    struct stop_info info;

    buffer_clear(&stack->copy);
    if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), &info) < (long)sizeof(info) ||
        !(info.architecture >> ARCH_IS_64_BIT) || !buffer_reserve(&stack->copy, COPY_BYTES))
        return false;
    /* The copy stops short at the top of the stack. */
    ssize_t size =
        process_vm_readv(pid, &(struct iovec){stack->copy.data, COPY_BYTES}, 1,
                         &(struct iovec){(void *)(uintptr_t)info.stack, COPY_BYTES}, 1, 0);
    return size >= (ssize_t)sizeof(uint64_t) && parse(stack, info.stack, (size_t)size);
}

void exec_stack_read(struct exec_stack *stack, int proc, pid_t pid)
{
    char path[32];

    if (copy_stack(stack, pid))
        return;
    /* A long command line, a 32-bit or unreadable program, or an older kernel. */
    procfs_name(proc, pid, stack->name);
    bool read = procfs_arguments(proc, pid, TREE_ARGV_BYTES + 1, &stack->arguments);
    stack->argv = read ? stack->arguments.data : NULL;
    stack->argv_size = stack->arguments.size;
    snprintf(path, sizeof(path), "%d/environ", pid);
    file_read_all(proc, path, &stack->copy);
    stack->environment = buffer_text(&stack->copy);
    stack->environment_size = stack->copy.size;
}

void exec_stack_free(struct exec_stack *stack)
{
    buffer_free(&stack->copy);
    buffer_free(&stack->arguments);
}
