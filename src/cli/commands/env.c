#include <string.h>
#include <unistd.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/options/command.h"
#include "record/environment/capture_probe.h"
#include "record/environment/environment.h"
#include "record/environment/python.h"
#include "record/gpu/monitor.h"
#include "record/host/cgroup.h"

#define GPU_PATIENCE_NS (10 * NS_PER_S)
#define LABEL_WIDTH 18

struct settings {
    bool json;
    const char *python;
    int64_t timeout_ns;
};

struct survey {
    char date[32];
    struct environment machine;
    struct cgroup_limits limits;
    int64_t cpus, memory_bytes;
    struct loop loop;
    struct gpu_monitor *gpus;
    struct python_answers python;
};

static const struct {
    const char *key, *label;
    const char *absent; /* what to say without an answer, or NULL for nothing */
} python_lines[] = {
    {"executable", "Executable"},
    {"python_version", "Python"},
    {"torch_version", "PyTorch", "not found"},
    {"torch_error", "Importing it"},
    {"cuda_version", "CUDA"},
    {"hip_version", "HIP"},
    {"cudnn_version", "cuDNN"},
    {"cuda_available", "CUDA available"},
    {"allocator_backend", "Allocator"},
};

static const char *or_null(const char *text)
{
    return text[0] ? text : NULL;
}

static const struct gpu *next_gpu(const struct survey *survey, const struct gpu *gpu)
{
    return gpu_monitor_next(survey->gpus, gpu);
}

/* NULL if the tier works here. */
static const char *tier_obstacle(const struct capture *tier, struct error *err)
{
    return capture_probe(tier, err) < 0 ? err->message : NULL;
}

static void write_gpus(struct json_writer *json, const struct survey *survey)
{
    json_begin_array(json, "gpus");
    for (const struct gpu *gpu = NULL; (gpu = next_gpu(survey, gpu));) {
        const double *values = gpu->reading.values;

        json_begin_object(json, NULL);
        json_int(json, "index", gpu->index);
        json_int(json, "mig_instance", gpu->card ? gpu->instance : UNKNOWN);
        json_string(json, "name", or_null(gpu->identity.name));
        json_string(json, "uuid", or_null(gpu->identity.uuid));
        json_string(json, "pci_bus", or_null(gpu->identity.bus));
        json_string(json, "driver", or_null(gpu->identity.driver));
        json_int(json, "memory_bytes", known_from_double(values[GPU_MEMORY_TOTAL_BYTES]));
        json_bool(json, "shared_memory", gpu->identity.shared_memory);
        json_double(json, "power_limit_w", values[GPU_POWER_LIMIT_W]);
        json_string(json, "problem", or_null(gpu->reading.problem));
        json_end_object(json);
    }
    json_end_array(json);
    json_string(json, "gpu_problem",
                next_gpu(survey, NULL) ? NULL : gpu_monitor_absence(survey->gpus));
}

static void write_python(struct json_writer *json, const struct python_answers *python)
{
    json_begin_object(json, "python");
    for (size_t i = 0; i < COUNT_OF(python_lines); i++) {
        const char *key = python_lines[i].key, *answer = python_answer(python, key);

        if (answer && strcmp(key, "cuda_available") == 0)
            json_bool(json, key, strcmp(answer, "True") == 0);
        else
            json_string(json, key, answer);
    }
    json_string(json, "alloc_conf", environment_allocator_setting());
    json_string(json, "problem", or_null(python->problem));
    json_end_object(json);
}

static void write_json(const struct survey *survey)
{
    struct json_writer json = {stdout, .indent_depth = 3};
    struct error err;

    json_begin_object(&json, NULL);
    json_int(&json, "schema", 1);
    json_string(&json, "date", survey->date);
    json_string(&json, FACT_VERSION, RUNCHART_VERSION);
    json_string(&json, "host", or_null(survey->machine.host));
    json_string(&json, FACT_OS, or_null(survey->machine.os));
    json_string(&json, FACT_KERNEL, or_null(survey->machine.kernel));
    json_string(&json, FACT_CPU_MODEL, or_null(survey->machine.cpu_model));
    json_string(&json, FACT_CPU_GOVERNOR, or_null(survey->machine.cpu_governor));
    json_int(&json, FACT_CPUS, survey->cpus);
    json_int(&json, FACT_MEMORY_BYTES, survey->memory_bytes);
    json_double(&json, FACT_CPU_LIMIT, survey->limits.cpu_limit);
    json_double(&json, FACT_CPU_QUOTA, survey->limits.cpu_quota);
    json_int(&json, FACT_MEMORY_LIMIT_BYTES, survey->limits.memory_limit_bytes);
    write_gpus(&json, survey);
    write_python(&json, &survey->python);

    json_begin_object(&json, "settings");
    for (const char *const *name = environment_settings; *name; name++)
        if (getenv(*name))
            json_string(&json, *name, getenv(*name));
    json_end_object(&json);

    json_begin_array(&json, "capture");
    for (const struct capture *const *tier = capture_tiers; *tier; tier++) {
        const char *obstacle = tier_obstacle(*tier, &err);

        json_begin_object(&json, NULL);
        json_string(&json, "name", (*tier)->name);
        json_bool(&json, "available", !obstacle);
        json_string(&json, "reason", obstacle);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

static PRINTF_LIKE(2, 3) void print_line(const char *label, const char *format, ...)
{
    struct buffer raw = {0}, plain = {0};
    va_list args;

    va_start(args, format);
    buffer_vprintf(&raw, format, args);
    va_end(args);
    text_append_plain(&plain, buffer_text(&raw));
    printf("  %-*s %s\n", LABEL_WIDTH, label, plain.size > 0 ? buffer_text(&plain) : "unknown");
    buffer_free(&raw);
    buffer_free(&plain);
}

static void print_machine(const struct survey *survey)
{
    const struct cgroup_limits *limits = &survey->limits;

    puts("Machine");
    print_line("Date", "%s", survey->date);
    print_line("Host", "%s", survey->machine.host);
    print_line("OS", "%s", survey->machine.os);
    print_line("Kernel", "%s", survey->machine.kernel);
    print_line("CPU", "%s", survey->machine.cpu_model);
    print_line("CPUs", "%s, of which %g may be used", units_count(survey->cpus).text,
               limits->cpu_limit);
    print_line("Governor", "%s", survey->machine.cpu_governor);
    print_line("Memory", "%s", units_bytes((double)survey->memory_bytes).text);
    print_line("Cgroup CPU quota", isnan(limits->cpu_quota) ? "none" : "%g cores",
               limits->cpu_quota);
    print_line("Cgroup memory", "%s",
               known(limits->memory_limit_bytes)
                   ? units_bytes((double)limits->memory_limit_bytes).text
                   : "no limit");
}

static void print_gpu(const struct gpu *gpu)
{
    const double *values = gpu->reading.values;
    struct buffer text = {0};

    buffer_puts(&text, gpu->identified ? gpu->identity.name : "cannot be opened");
    if (gpu->identity.shared_memory)
        buffer_puts(&text, ", memory shared with the host");
    else if (!isnan(values[GPU_MEMORY_TOTAL_BYTES]))
        buffer_printf(&text, ", %s", units_bytes(values[GPU_MEMORY_TOTAL_BYTES]).text);
    if (!isnan(values[GPU_POWER_LIMIT_W]))
        buffer_printf(&text, ", limit %g W", values[GPU_POWER_LIMIT_W]);
    if (gpu->identity.driver[0] && !gpu->card)
        buffer_printf(&text, ", driver %s", gpu->identity.driver);
    if (gpu->reading.problem[0])
        buffer_printf(&text, ": %s", gpu->reading.problem);
    print_line(gpu->card ? "  MIG instance" : gpu_label(gpu).text, "%s", buffer_text(&text));
    buffer_free(&text);
}

static void print_python(const struct python_answers *python)
{
    const char *setting = environment_allocator_setting();

    puts("\nPython");
    for (size_t i = 0; i < COUNT_OF(python_lines); i++) {
        const char *answer = python_answer(python, python_lines[i].key);

        if (!answer && !python->problem[0])
            answer = python_lines[i].absent;
        if (answer)
            print_line(python_lines[i].label, "%s", answer);
    }
    print_line("Allocator settings", "%s", setting && *setting ? setting : "not set");
    if (python->problem[0])
        print_line("Incomplete", "%s", python->problem);
}

static void print_text(const struct survey *survey)
{
    const char *heading = "\nSettings\n";
    struct error err;

    print_machine(survey);
    puts("\nGPUs");
    for (const struct gpu *gpu = NULL; (gpu = next_gpu(survey, gpu));)
        print_gpu(gpu);
    if (!next_gpu(survey, NULL))
        print_line("None", "%s", gpu_monitor_absence(survey->gpus));
    print_python(&survey->python);
    for (const char *const *name = environment_settings; *name; name++) {
        if (getenv(*name)) {
            fputs(heading, stdout);
            heading = "";
            print_line(*name, "%s", *getenv(*name) ? getenv(*name) : "(empty)");
        }
    }
    printf("\nCapture, by runchart %s\n", RUNCHART_VERSION);
    for (const struct capture *const *tier = capture_tiers; *tier; tier++) {
        const char *obstacle = tier_obstacle(*tier, &err);

        print_line((*tier)->name, obstacle ? "unavailable: %s" : "available", obstacle);
    }
}

/* Only an interpreter that was asked for by name has to exist. */
static int ask_python(const struct settings *settings, struct python_answers *out,
                      struct error *err)
{
    if (settings->python)
        return python_ask(settings->python, settings->timeout_ns, out, err);
    if (python_ask("python3", settings->timeout_ns, out, NULL) < 0 &&
        python_ask("python", settings->timeout_ns, out, NULL) < 0)
        snprintf(out->problem, sizeof(out->problem), "neither python3 nor python is on PATH");
    return 0;
}

static int take_survey(const struct settings *settings, struct survey *survey, struct error *err)
{
    int64_t gpu_deadline_ns = clock_now_ns() + MIN(GPU_PATIENCE_NS, settings->timeout_ns);
    int rc = gpu_monitor_open(&survey->loop, (struct gpu_listener){0}, &survey->gpus, err);
    time_t now = time(NULL);
    struct tm parts;

    if (rc < 0)
        return rc;
    gpu_monitor_ask(survey->gpus, &(struct gpu_question){0});
    strftime(survey->date, sizeof(survey->date), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
    environment_read("/proc", "/sys", &survey->machine);
    survey->cpus = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef RUNCHART_POSIX
    survey->limits = (struct cgroup_limits){NAN, (double)survey->cpus, UNKNOWN};
#else
    survey->limits = cgroup_read_limits("/proc", "/sys", 0);
#endif
    survey->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    rc = ask_python(settings, &survey->python, err);
    if (rc == 0) {
        gpu_monitor_wait(survey->gpus, gpu_deadline_ns);
        gpu_monitor_finish(survey->gpus);
    }
    return rc;
}

extern const struct command env_command;

static int run(int argc, char **argv)
{
    struct settings settings = {.timeout_ns = 30 * NS_PER_S};
    int status, count = options_parse(&env_command, argc, argv, &settings, &status);
    struct survey survey = {0};
    struct error err;

    if (count < 0)
        return status;
    if (count > 0)
        return cli_usage_error(&env_command, "unexpected argument '%s'", argv[0]);
    int rc = take_survey(&settings, &survey, &err);
    if (rc == 0)
        (settings.json ? write_json : print_text)(&survey);
    gpu_monitor_close(survey.gpus);
    loop_free(&survey.loop);
    buffer_free(&survey.python.text);
    return rc < 0 ? cli_fail("%s", err.message) : cli_finish_output(STATUS_OK);
}

static const struct cli_option options[] = {
    {"json", 0, OPTION_FLAG, offsetof(struct settings, json), NULL, "print one JSON object"},
    {"python", 0, OPTION_TEXT, offsetof(struct settings, python), "EXE",
     "the interpreter to ask, instead of python3"},
    {"timeout", 0, OPTION_DURATION, offsetof(struct settings, timeout_ns), "TIME",
     "how long to wait for it (default 30s)"},
    {0},
};

const struct command env_command = {
    .name = "env",
    .order = 100,
    .summary = "describe this machine, for whoever has to repeat a benchmark",
    .usage = "[--json] [--python EXE]",
    .about = "Prints the OS, CPU, memory, cgroup limits, GPUs and driver, the versions of\n"
             "Python, PyTorch, CUDA and cuDNN, and settings that bear on performance. It also\n"
             "says which capture methods work here, and why the others do not.",
    .examples = "# Keep a benchmark's surroundings beside its results\n"
                "runchart env --json --python .venv/bin/python > env.json\n",
    .options = options,
    .run = run,
};
