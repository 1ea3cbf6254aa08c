#include "watch/findings_helper.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define LEAST_PAUSE_NS NS_PER_S

enum {
    PAUSE_PER_COST = 200 /* which makes half a percent of a core */
};

static int analyse(void *context)
{
    const struct analysis *analysis = context;
    struct buffer notes = {0};
    int rc = analysis->is_finished ? 0 : run_finish(analysis->run, NULL);

    if (rc == 0)
        rc = live_findings_append(&notes, analysis->run, NULL);
    if (rc == 0)
        rc = file_write_all(STDOUT_FILENO, notes.data, notes.size);
    buffer_free(&notes);
    return rc < 0;
}

int findings_helper_start_if_due(struct findings_helper *helper, const struct analysis *analysis,
                                 struct error *err)
{
    const struct outcome *outcome = &analysis->run->outcome;
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    int ends[2];

    if (helper->is_busy || !helper->is_behind ||
        (!analysis->is_urgent && clock_now_ns() < helper->due_ns))
        return 0;
    if (helper_pipe(ends) < 0)
        return error_system(err, "cannot work out the findings");
    int rc = helper_start(&helper->process,
                          &(struct helper_spec){.main = analyse,
                                                .context = (void *)analysis,
                                                .name = "top-findings",
                                                .fds = {-1, ends[1]},
                                                .fd_count = 2},
                          err);
    close(ends[1]);
    if (rc < 0) {
        close(ends[0]);
        helper->due_ns = clock_now_ns() + LEAST_PAUSE_NS;
        return rc;
    }
    helper->is_busy = true;
    helper->is_behind = false;
    helper->pipe = ends[0];
    helper->draft.duration_ns = outcome->end_ns - outcome->start_ns;
    helper->cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    return 0;
}

/* Returns whether the pipe has ended. */
static bool read_draft(struct findings_helper *helper, bool waits)
{
    char bytes[4096];

    while (poll(&(struct pollfd){helper->pipe, POLLIN}, 1, waits ? -1 : 0) > 0) {
        ssize_t size = read(helper->pipe, bytes, sizeof(bytes));
        if (size <= 0)
            return true;
        buffer_append(&helper->draft.notes, bytes, (size_t)size);
    }
    return false;
}

bool findings_helper_collect(struct findings_helper *helper, bool waits,
                             struct live_findings *findings)
{
    if (!helper->is_busy || !read_draft(helper, waits))
        return false;
    int64_t others_ns = helper_usage().cpu_ns;
    bool succeeded = helper_wait(&helper->process, NS_PER_S) && helper->process.wait_status == 0 &&
                     !helper->draft.notes.failed;

    helper->cost_ns += helper_usage().cpu_ns - others_ns;
    helper->due_ns = clock_now_ns() + MAX(helper->cost_ns * PAUSE_PER_COST, LEAST_PAUSE_NS);
    /* After a failure the earlier findings stay, and the view says how old they are. */
    if (succeeded) {
        buffer_free(&findings->notes);
        *findings = helper->draft;
        helper->draft.notes = (struct buffer){0};
    }
    findings_helper_stop(helper);
    return succeeded;
}

void findings_helper_stop(struct findings_helper *helper)
{
    if (!helper->is_busy)
        return;
    helper_stop(&helper->process, 0, 0);
    file_close(&helper->pipe);
    buffer_free(&helper->draft.notes);
    helper->is_busy = false;
}
