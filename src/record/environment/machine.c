#include "record/environment/machine.h"

#include <unistd.h>

#include "record/waits/blocked.h"

#define GPU_PATIENCE_NS (10 * NS_PER_S)

/* Only an interpreter that was asked for by name has to exist. */
static int ask_python(const char *python, int64_t timeout_ns, struct python_answers *out,
                      struct error *err)
{
    if (python)
        return python_ask(python, timeout_ns, out, err);
    if (python_ask("python3", timeout_ns, out, NULL) < 0 &&
        python_ask("python", timeout_ns, out, NULL) < 0)
        snprintf(out->problem, sizeof(out->problem), "neither python3 nor python is on PATH");
    return 0;
}

int machine_read(struct machine *machine, const char *python, int64_t timeout_ns, struct error *err)
{
    int64_t gpu_deadline_ns = clock_now_ns() + MIN(GPU_PATIENCE_NS, timeout_ns);
    int rc = gpu_monitor_open(&machine->loop, (struct gpu_listener){0}, &machine->gpus, err);
    time_t now = time(NULL);
    struct tm parts;

    if (rc < 0)
        return rc;
    gpu_monitor_ask(machine->gpus, &(struct gpu_question){0});
    strftime(machine->date, sizeof(machine->date), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
    environment_read("/proc", "/sys", &machine->system);
    machine->cpus = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef RUNCHART_POSIX
    machine->limits = (struct cgroup_limits){NAN, (double)machine->cpus, UNKNOWN};
    machine->waits_hidden = "this build does not read Linux's /proc";
#else
    machine->waits_hidden = blocked_why_hidden();
    machine->waits_limited = blocked_why_limited();
    machine->limits = cgroup_read_limits("/proc", "/sys", 0);
#endif
    machine->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    rc = ask_python(python, timeout_ns, &machine->python, err);
    if (rc == 0) {
        gpu_monitor_wait(machine->gpus, gpu_deadline_ns);
        gpu_monitor_finish(machine->gpus);
    }
    return rc;
}

void machine_release(struct machine *machine)
{
    gpu_monitor_close(machine->gpus);
    loop_free(&machine->loop);
    buffer_free(&machine->python.text);
}
