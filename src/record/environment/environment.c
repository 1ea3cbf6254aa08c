#include "record/environment/environment.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "record/environment/commit.h"

/* docs/environment.md lists them too. */
/* clang-format off */
const char *const environment_settings[] = {
    "CMAKE_BUILD_PARALLEL_LEVEL", "CARGO_BUILD_JOBS", "BB_NUMBER_THREADS", "PARALLEL_MAKE",
    "OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES", "OMP_WAIT_POLICY", "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS", "RAYON_NUM_THREADS", "GOMAXPROCS",
    "TOKENIZERS_PARALLELISM",
    "LD_PRELOAD", "GLIBC_TUNABLES", "MALLOC_ARENA_MAX", "MALLOC_CONF", "PYTHONMALLOC", "GOGC",
    "GOMEMLIMIT",
    "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING",
    "CUBLAS_WORKSPACE_CONFIG", "NVIDIA_TF32_OVERRIDE", "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "NCCL_ALGO", "NCCL_PROTO", "NCCL_P2P_DISABLE",
    "NCCL_IB_DISABLE",
    "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF", "PYTORCH_ALLOC_CONF",
    "PYTORCH_NO_CUDA_MEMORY_CACHING", "XLA_PYTHON_CLIENT_PREALLOCATE",
    "XLA_PYTHON_CLIENT_MEM_FRACTION",
    NULL,
};
/* clang-format on */

const char *environment_allocator_setting(void)
{
    const char *value = getenv("PYTORCH_CUDA_ALLOC_CONF");

    value = value ? value : getenv("PYTORCH_HIP_ALLOC_CONF");
    return value ? value : getenv("PYTORCH_ALLOC_CONF");
}

/* What follows the key on the first line that begins with it, without padding or quotes. */
static bool read_value(const char *root, const char *name, const char *key, char *value,
                       size_t capacity)
{
    char path[PATH_MAX], text[2048];
    const char *at = text;

    snprintf(path, sizeof(path), "%s%s", root, name);
    file_read_small(AT_FDCWD, path, text, sizeof(text));
    while (strncmp(at, key, strlen(key)) != 0) {
        at = strchr(at, '\n');
        if (!at++)
            return false;
    }
    at += strlen(key);
    at += strspn(at, " \t:=\"'");
    snprintf(value, capacity, "%.*s", (int)strcspn(at, "\"\n"), at);
    return value[0] != '\0';
}

static void read_cpu_model(const char *proc_root, char *model, size_t capacity)
{
    /* As x86, MIPS, RISC-V and POWER call it. An Arm server gives only numbers. */
    static const char *const keys[] = {"model name", "cpu model", "uarch", "cpu\t"};
    char maker[16], part[16];

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (read_value(proc_root, "/cpuinfo", keys[i], model, capacity))
            return;
    if (read_value(proc_root, "/cpuinfo", "CPU implementer", maker, sizeof(maker)) &&
        read_value(proc_root, "/cpuinfo", "CPU part", part, sizeof(part)))
        snprintf(model, capacity, "Arm, implementer %s, part %s", maker, part);
}

void environment_read(const char *proc_root, const char *sys_root, struct environment *out)
{
    struct utsname system;

    *out = (struct environment){0};
    if (uname(&system) == 0) {
        snprintf(out->host, sizeof(out->host), "%s", system.nodename);
        snprintf(out->os, sizeof(out->os), "%s", system.sysname);
        snprintf(out->kernel, sizeof(out->kernel), "%s %s %s", system.sysname, system.release,
                 system.machine);
    }
    if (!read_value("/etc", "/os-release", "PRETTY_NAME=", out->os, sizeof(out->os)))
        read_value("/usr/lib", "/os-release", "PRETTY_NAME=", out->os, sizeof(out->os));
    read_cpu_model(proc_root, out->cpu_model, sizeof(out->cpu_model));
    read_value(sys_root, "/devices/system/cpu/cpu0/cpufreq/scaling_governor", "", out->cpu_governor,
               sizeof(out->cpu_governor));
    read_value(proc_root, "/sys/kernel/random/boot_id", "", out->boot_id, sizeof(out->boot_id));
}

/* The rest of MAKEFLAGS is the user's variables, which may hold secrets. */
static void write_make_jobs(struct session *session)
{
    const char *flags = getenv("MAKEFLAGS"), *jobs = flags ? strstr(flags, "-j") : NULL;

    if (jobs)
        writer_fact(session->out, NO_ID, FACT_SETTING_PREFIX "MAKEFLAGS", "%.*s",
                    2 + (int)strspn(jobs + 2, "0123456789"), jobs);
}

static void write_time_limit(struct session *session)
{
    const char *end = getenv("SLURM_JOB_END_TIME");
    int64_t end_s, now_s = clock_read_ns(CLOCK_REALTIME) / NS_PER_S;

    if (end && parse_int(end, &end_s) && end_s > now_s && end_s - now_s < TIME_LIMIT_NS / NS_PER_S)
        writer_fact(session->out, session->tree_track, FACT_TIME_LIMIT_NS, "%" PRId64,
                    (end_s - now_s) * NS_PER_S);
}

static void write_settings(struct session *session)
{
    struct commit commit;

    if (commit_of_working_folder(&commit))
        writer_fact(session->out, NO_ID, FACT_COMMIT, "%s", commit.id);
    write_time_limit(session);
    write_make_jobs(session);
    for (const char *const *name = environment_settings; *name; name++) {
        const char *value = getenv(*name);
        char key[64];

        snprintf(key, sizeof(key), FACT_SETTING_PREFIX "%s", *name);
        if (value)
            writer_fact(session->out, NO_ID, key, "%s", value);
    }
}

static int write_environment(struct session *session, void **state UNUSED, struct error *err UNUSED)
{
    const struct record_options *options = session->options;
    struct environment environment;

    environment_read(options->proc_root, options->sys_root, &environment);
    const char *const facts[][2] = {
        {FACT_OS, environment.os},
        {FACT_KERNEL, environment.kernel},
        {FACT_CPU_MODEL, environment.cpu_model},
        {FACT_CPU_GOVERNOR, environment.cpu_governor},
        {FACT_BOOT_ID, environment.boot_id},
    };
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i][1][0])
            writer_fact(session->out, session->host_track, facts[i][0], "%s", facts[i][1]);

    /* A process that was running already has settings of its own, unless it started the recorder.
     */
    if (options->target == RECORD_COMMAND || options->socket_path)
        write_settings(session);
    return 0;
}

const struct source environment_source = {.name = "environment", .open = write_environment};
