#include "analyze/tasks/signals.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/array.h"

#define NAMED(signal) [signal] = #signal

struct quantity signal_name(int64_t signal)
{
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT),   NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),    NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE),   NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGVTALRM), NAMED(SIGPROF), NAMED(SIGSYS),
    };
    struct quantity name;

    if (signal > 0 && signal < (int64_t)COUNT_OF(names) && names[signal])
        snprintf(name.text, sizeof(name.text), "%s", names[signal]);
    else
        snprintf(name.text, sizeof(name.text), "signal %" PRId64, signal);
    return name;
}

struct quantity status_name(int64_t exit_code, int64_t signal)
{
    struct quantity name = {""};

    if (signal > 0)
        return signal_name(signal);
    if (exit_code >= 0)
        snprintf(name.text, sizeof(name.text), "exit %" PRId64, exit_code);
    return name;
}

bool signal_is_request(int signal)
{
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}
