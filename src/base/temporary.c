#include "base/temporary.h"

#include <signal.h>
#include <unistd.h>

#include "base/array.h"

/* Never freed, so that the handler can run on any thread. An entry without a path is used again. */
static struct entry {
    const char *_Atomic path;
    pid_t owner; /* a forked child has the list, but not the files */
    struct entry *next;
} * _Atomic entries;

static void remove_all(int number)
{
    for (struct entry *entry = entries; entry; entry = entry->next) {
        const char *path = entry->path;
        if (path && entry->owner == getpid())
            unlink(path);
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_ending_signals(void)
{
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                  SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
    struct sigaction action;

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = remove_all}, NULL);
}

static struct entry *find(const char *path)
{
    struct entry *entry = entries;

    while (entry && entry->path != path)
        entry = entry->next;
    return entry;
}

void temporary_remember(const char *path)
{
    struct entry *entry = find(NULL);

    catch_ending_signals();
    if (!entry && (entry = calloc(1, sizeof(*entry)))) {
        entry->next = entries;
        entries = entry;
    }
    if (entry) {
        entry->owner = getpid();
        entry->path = path;
    }
}

void temporary_forget(const char *path)
{
    struct entry *entry = find(path);

    if (entry)
        entry->path = NULL;
}
