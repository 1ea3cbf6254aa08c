#include "record/capture/capture.h"

#include <string.h>
#ifndef RUNCHART_POSIX
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

/* These tiers follow no process, which leaves all of them to the sampler, or to wait4 alone. */
static int open_nothing(struct session *session UNUSED, void **state UNUSED,
                        struct error *err UNUSED)
{
    return 0;
}

#ifdef RUNCHART_POSIX
static const struct capture posix_capture = {.name = "posix", .open = open_nothing};

const struct capture *const capture_tiers[] = {&posix_capture, NULL};
#else
extern const struct capture bpf_capture, ptrace_capture;
static const struct capture poll_capture = {.name = "poll", .open = open_nothing};

const struct capture *const capture_tiers[] = {
#ifdef RUNCHART_HAVE_BPF
    &bpf_capture,
#endif
    &passive_capture, &ptrace_capture, &poll_capture, NULL};

void capture_ask_for_prompt_turns(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } settings = {0};

    if (syscall(SYS_sched_getattr, 0, &settings, sizeof(settings), 0) < 0 ||
        settings.policy != SCHED_OTHER)
        return;
    settings.slice_ns = 100 * NS_PER_US;
    syscall(SYS_sched_setattr, 0, &settings, 0);
}
#endif

static int open_tier(struct session *session, const struct capture *tier, void **state,
                     struct error *err)
{
    if (tier->disturbs && session->options->target != RECORD_COMMAND)
        return error_set(err, -EINVAL,
                         "it stops processes, so it is only for a command that "
                         "runchart starts");
    return tier->open(session, state, err);
}

int capture_open(struct session *session, const struct capture **tier, void **state,
                 struct error *err)
{
    const char *wanted = session->options->capture;
    bool any = strcmp(wanted, "auto") == 0;
    int rc = error_set(err, -ENOTSUP, "this build of runchart does not have it");

    for (const struct capture *const *next = capture_tiers; *next; next++) {
        if (any ? (*next)->disturbs : strcmp(wanted, (*next)->name) != 0)
            continue;
        *state = NULL;
        rc = open_tier(session, *next, state, err);
        if (rc == 0) {
            *tier = *next;
            session->capture = (*next)->name;
            return 0;
        }
    }
    return error_prefix(err, rc, "cannot capture with %s", wanted);
}
