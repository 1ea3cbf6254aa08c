/*
 * SQLite, apt and others wait for a lock by trying it between short sleeps. Such a sleep is taken
 * for a wait on the lock, if another process has one of the sleeper's files locked for writing.
 */
#include <string.h>

#include "base/text.h"
#include "record/waits/reader.h"

#define LONGEST_RETRY_NS NS_PER_S

enum {
    LEAST_SLEEPS = 2,
    MOST_DESCRIPTORS = 64,
    MOST_FILES = 4,
};

struct search {
    const struct question *question;
    int files_left;
    pid_t holder;
    char link[LINK_BYTES];
};

static bool has_write_lock(int proc, pid_t pid, int fd)
{
    char text[1024];

    return open_file_info(proc, pid, fd, text, sizeof(text)) && strstr(text, " WRITE ");
}

/* A database is open both ways, unlike an input or a log. */
static bool may_be_locked(int proc, pid_t pid, int fd, const char *link)
{
    return link[0] == '/' && !text_starts_with(link, "/dev/") &&
           (strcasestr(text_base_name(link), "lock") ||
            (open_file_allows(proc, pid, fd, true) && open_file_allows(proc, pid, fd, false)));
}

static bool ends_search(void *context, pid_t pid, int fd, const char *link)
{
    struct search *search = context;
    struct blocked_reader *reader = search->question->reader;

    if (!may_be_locked(reader->proc, pid, fd, link) || has_write_lock(reader->proc, pid, fd))
        return false;
    struct holder holder = holders_find(&reader->holders, search->question->process,
                                        &(struct wanted_file){link, HOLDS_LOCK});
    if (holder.pid != 0 && has_write_lock(reader->proc, holder.pid, holder.fd)) {
        search->holder = holder.pid;
        memcpy(search->link, link, LINK_BYTES);
    }
    return search->holder != 0 || --search->files_left == 0;
}

void polled_lock_explain(const struct question *question, struct thread_handle *thread,
                         struct blocked *out)
{
    struct search search = {question, MOST_FILES};
    bool is_short_sleep = out->kind == WAIT_TIMER && !out->in_event_loop &&
                          (known(out->deadline_ns) ? out->deadline_ns - clock_now_ns()
                                                   : out->timeout_ns) <= LONGEST_RETRY_NS;

    if (out->state != THREAD_BLOCKED)
        return;
    thread->short_sleeps = is_short_sleep ? thread->short_sleeps + 1 : 0;
    /* Most sleepers wait for no lock, so they are searched ever more rarely. */
    if (thread->short_sleeps < LEAST_SLEEPS || (thread->short_sleeps & (thread->short_sleeps - 1)))
        return;
    open_files_find(question->reader->proc, question->call.pid, MOST_DESCRIPTORS, ends_search,
                    &search);
    if (search.holder == 0)
        return;
    thread->short_sleeps = LEAST_SLEEPS - 1;
    blocked_set(question, out, WAIT_FILE_LOCK, search.link);
    blocked_set_party(question, out, search.holder);
    out->guessed = true;
    out->timeout_ns = out->deadline_ns = UNKNOWN;
}
