/* A capture tier: a way to learn of every start, exec and end, which it reports to the tree. */
#ifndef RUNCHART_RECORD_CAPTURE_H
#define RUNCHART_RECORD_CAPTURE_H

#include <signal.h>

#include "record/tree/tree.h"

/*
 * Under every tier the recorder is a subreaper, keeps the kernel's totals, and samples. The sampler
 * also finds the children, execs and ends of processes that no tier has marked with `followed` and
 * `children_followed`. Every hook but `open` is optional.
 */
struct capture {
    const char *name;
    bool disturbs; /* stops processes, so is used only when named, and for RECORD_COMMAND */

    /*
     * The processes that exist are in the tree: the command, held before its exec; or all that run
     * under --pid or --system. An error says why the tier is unavailable, having left no trace, and
     * the next is tried. The tier may watch descriptors on session->loop.
     */
    int (*open)(struct session *session, void **state, struct error *err);

    /* Reports what is pending. Called before each tick but the first, and before the recorder reaps
     * a child. */
    void (*drain)(void *state);

    /*
     * For a tier that traces: the wait status of a child or tracee changed, and has not been
     * collected. Returns false to leave it to the recorder.
     */
    bool (*child_changed)(void *state, const siginfo_t *info);

    /* Lets go of what still runs. */
    void (*close)(void *state);
};

/*
 * A child of the recorder that has exited stays a zombie until after `drain`. If it is then still
 * in the tree, the recorder ends it with the zombie's own CPU clock and wait4's figures, and a
 * later report from the tier finds no process.
 */

/* The status that wait() would give for a child that has exited. */
static inline int child_wait_status(const siginfo_t *info)
{
    if (info->si_code == CLD_EXITED)
        return (info->si_status & 0xff) << 8;
    return info->si_status | (info->si_code == CLD_DUMPED ? 0x80 : 0);
}

/*
 * With every core busy, a tier would hear of an event only when the recorder's turn came. From
 * Linux 6.12 a thread that asks for short turns gets them sooner, and no more CPU time than before.
 */
void capture_ask_for_prompt_turns(void);

/* It takes only what no other tier follows, so ptrace opens it for the processes that it lets go.
 */
extern const struct capture passive_capture;

/* The tiers of this build, best first, then NULL. */
extern const struct capture *const capture_tiers[];

/* Opens the tier that the options name, or with "auto" the best that works and
 * does not disturb. */
int capture_open(struct session *session, const struct capture **tier, void **state,
                 struct error *err);

#endif
