#include "record/capture/capture.h"

#include <string.h>

#include "model/run.h"
#include "record/command/launch.h"
#include "record/tree/state.h"

/* These tiers claim no process, which leaves all of them to the sampler, or to wait4 alone. */
static int open_nothing(struct session *session UNUSED, void **state UNUSED,
                        struct error *err UNUSED)
{
    return 0;
}

#ifdef RUNCHART_POSIX
static const struct capture posix_capture = {.name = "posix", .open = open_nothing};

const struct capture *const capture_tiers[] = {&posix_capture, NULL};
#else
extern const struct capture bpf_capture, ptrace_capture, passive_capture;
static const struct capture poll_capture = {.name = "poll", .open = open_nothing};

const struct capture *const capture_tiers[] = {
#ifdef RUNCHART_HAVE_BPF
    &bpf_capture,
#endif
    &ptrace_capture, &passive_capture, &poll_capture, NULL};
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
        if (!any && strcmp(wanted, (*next)->name) != 0)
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

static void say_nothing(enum say_level level UNUSED, const char *text UNUSED)
{
}

static int try_on_child(const struct capture *tier, struct session *session, struct error *err)
{
    struct inheritance inheritance = {0};
    struct launch launch = LAUNCH_NONE;
    void *state = NULL;

    int rc = launch_hold(&launch, &inheritance, session->options->command, NULL,
                         session->output_fds, err);
    session->pid = launch.pid;
    struct process_start start = {launch.pid, NULL, clock_now_ns(), false, UNKNOWN};
    if (rc == 0)
        rc = tree_add(session->tree, &start) ? tier->open(session, &state, err)
                                             : error_no_memory(err);
    if (rc == 0 && tier->close)
        tier->close(state);
    launch_abandon(&launch);
    return rc;
}

int capture_probe(const struct capture *tier, struct error *err)
{
    char *command[] = {"true", NULL}; /* never run: the child is not released */
    struct record_options options = {.command = command,
                                     .interval_ns = NS_PER_S,
                                     .capture = tier->name,
                                     .proc_root = "/proc",
                                     .sys_root = "/sys",
                                     .ready_fd = -1,
                                     .say = say_nothing};
    struct session session = {.options = &options,
                              .host_track = NO_ID,
                              .tree_track = NO_ID,
                              .end_ns = UNKNOWN,
                              .output_fds = {-1, -1}};
    struct run *scratch = run_new();

    session.out = scratch ? &scratch->writer : NULL;
    session.tree = scratch ? tree_new(&session) : NULL;
    int rc = session.tree ? try_on_child(tier, &session, err) : error_no_memory(err);
    tree_free(session.tree);
    loop_free(&session.loop);
    run_free(scratch);
    return rc;
}
