/* Stops a command wherever the ptrace tier does, and reads nothing: the least that it can cost. */
#include <stdio.h>

#ifdef __linux__
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define STOPS                                                                              \
    (PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | \
     PTRACE_O_TRACEEXIT)

int main(int argc, char **argv)
{
    int gate[2], status;
    char byte;

    if (argc < 2 || pipe(gate) != 0)
        return 2;
    pid_t command = fork();
    if (command == 0) {
        close(gate[1]);
        if (read(gate[0], &byte, 1) == 0)
            execvp(argv[1], argv + 1);
        _exit(127);
    }
    if (command < 0 || ptrace(PTRACE_SEIZE, command, 0, STOPS) != 0) {
        perror("bare_tracer");
        return 2;
    }
    close(gate[1]);
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status))
            ptrace(PTRACE_CONT, pid, 0, status >> 16 ? 0 : WSTOPSIG(status));
        else if (pid == command)
            return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    }
    return 1;
}
#else
int main(void)
{
    fputs("bare_tracer: needs Linux\n", stderr);
    return 2;
}
#endif
