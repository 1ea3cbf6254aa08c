#include "record/capture/passive/unread_cpu.h"

/* A running process's clock moves only at the scheduler's ticks, which are usually 4 ms apart. */
#define CLOCK_LAG_NS (2 * NS_PER_MS)
#define SHORTEST_MEASUREMENT_NS (12 * NS_PER_MS)

/* Before there is evidence, a process that was ready to run is taken to have had half a core. */
#define PRIOR_NS 1e6
#define PRIOR_SHARE 0.5
#define OLD_EVIDENCE_WEIGHT 0.99
#define CAUTION 0.9

struct cpu_history cpu_history_start(int64_t clock_ns, int64_t now_ns)
{
    return (struct cpu_history){clock_ns, now_ns, clock_ns, now_ns, .cores = -1};
}

void cpu_history_add(struct cpu_history *history, int64_t clock_ns, bool running, int64_t now_ns)
{
    history->clock_ns = clock_ns;
    history->read_ns = now_ns;
    history->running = running;
    if (now_ns - history->earlier_ns < SHORTEST_MEASUREMENT_NS)
        return;
    history->cores =
        (double)(clock_ns - history->earlier_clock_ns) / (double)(now_ns - history->earlier_ns);
    history->earlier_clock_ns = clock_ns;
    history->earlier_ns = now_ns;
}

/* What it would have used by going on as it was, or with a whole core if it is too young to tell.
 */
static double guess_ns(const struct cpu_history *history, const struct process *process,
                       int64_t end_ns)
{
    double unread_ns = (double)(MAX(end_ns - history->read_ns, 0) + CLOCK_LAG_NS);
    double room_ns = (double)MAX(end_ns - process->start_ns - history->clock_ns, 0);

    if (process->threaded && history->cores >= 0)
        return unread_ns * history->cores;
    if (!history->running)
        return 0;
    return MIN(unread_ns * (history->cores >= 0 ? MIN(history->cores, 1) : 1), room_ns);
}

void cpu_calibrate(struct cpu_calibration *calibration, const struct cpu_history *history,
                   const struct process *process, int64_t end_ns, int64_t last_clock_ns)
{
    double guessed_ns = history->cores < 0 ? guess_ns(history, process, end_ns) : 0;

    if (guessed_ns <= 0)
        return;
    calibration->guessed_ns = calibration->guessed_ns * OLD_EVIDENCE_WEIGHT + guessed_ns;
    calibration->used_ns =
        calibration->used_ns * OLD_EVIDENCE_WEIGHT + (double)(last_clock_ns - history->clock_ns);
}

int64_t cpu_estimate_unread_ns(const struct cpu_calibration *calibration,
                               const struct cpu_history *history, const struct process *process,
                               int64_t end_ns)
{
    double share =
        (calibration->used_ns + PRIOR_NS * PRIOR_SHARE) / (calibration->guessed_ns + PRIOR_NS);

    share = history->cores < 0 ? CLAMP(share, 0, 1) : 1;
    return (int64_t)(CAUTION * share * guess_ns(history, process, end_ns));
}
