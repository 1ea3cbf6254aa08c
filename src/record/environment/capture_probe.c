#include "record/environment/capture_probe.h"

#include "model/run.h"
#include "record/command/launch.h"
#include "record/tree/tree.h"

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
