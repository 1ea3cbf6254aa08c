/* `runchart env`, for people. */
#include "base/text.h"
#include "base/units.h"
#include "record/environment/capture_probe.h"
#include "record/environment/machine.h"

#define LABEL_WIDTH 18

static PRINTF_LIKE(3, 4) void print_line(FILE *out, const char *label, const char *format, ...)
{
    struct buffer raw = {0}, plain = {0};
    va_list args;

    va_start(args, format);
    buffer_vprintf(&raw, format, args);
    va_end(args);
    text_append_plain(&plain, buffer_text(&raw));
    fprintf(out, "  %-*s %s\n", LABEL_WIDTH, label,
            plain.size > 0 ? buffer_text(&plain) : "unknown");
    buffer_free(&raw);
    buffer_free(&plain);
}

static void print_machine(FILE *out, const struct machine *machine)
{
    const struct cgroup_limits *limits = &machine->limits;

    fputs("Machine\n", out);
    print_line(out, "Date", "%s", machine->date);
    print_line(out, "Host", "%s", machine->system.host);
    print_line(out, "OS", "%s", machine->system.os);
    print_line(out, "Kernel", "%s", machine->system.kernel);
    print_line(out, "CPU", "%s", machine->system.cpu_model);
    print_line(out, "CPUs", "%s, of which %g may be used", units_count(machine->cpus).text,
               limits->cpu_limit);
    print_line(out, "Governor", "%s", machine->system.cpu_governor);
    print_line(out, "Memory", "%s", units_bytes((double)machine->memory_bytes).text);
    print_line(out, "Cgroup CPU quota", isnan(limits->cpu_quota) ? "none" : "%g cores",
               limits->cpu_quota);
    print_line(out, "Cgroup memory", "%s",
               known(limits->memory_limit_bytes)
                   ? units_bytes((double)limits->memory_limit_bytes).text
                   : "no limit");
}

static void print_gpu(FILE *out, const struct gpu *gpu)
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
    print_line(out, gpu->card ? "  MIG instance" : gpu_label(gpu).text, "%s", buffer_text(&text));
    buffer_free(&text);
}

static void print_python(FILE *out, const struct python_answers *python)
{
    const char *setting = environment_allocator_setting();

    fputs("\nPython\n", out);
    for (const struct python_question *question = python_questions; question->key; question++) {
        const char *answer = python_answer(python, question->key);

        if (!answer && !python->problem[0])
            answer = question->absent;
        if (answer)
            print_line(out, question->label, "%s", answer);
    }
    print_line(out, "Allocator settings", "%s", setting && *setting ? setting : "not set");
    if (python->problem[0])
        print_line(out, "Incomplete", "%s", python->problem);
}

static void print_waits(FILE *out, const struct machine *machine)
{
    if (machine->waits_hidden)
        print_line(out, "waits", "mostly unknown: %s", machine->waits_hidden);
    else if (machine->waits_limited)
        print_line(out, "waits", "partly unknown: %s", machine->waits_limited);
    else
        print_line(out, "waits", "available");
}

void machine_print_text(FILE *out, const struct machine *machine)
{
    const char *heading = "\nSettings\n";
    struct error err;

    print_machine(out, machine);
    fputs("\nGPUs\n", out);
    for (const struct gpu *gpu = NULL; (gpu = gpu_monitor_next(machine->gpus, gpu));)
        print_gpu(out, gpu);
    if (!gpu_monitor_next(machine->gpus, NULL))
        print_line(out, "None", "%s", gpu_monitor_absence(machine->gpus));
    print_python(out, &machine->python);
    for (const char *const *name = environment_settings; *name; name++) {
        const char *value = getenv(*name);

        if (value) {
            fputs(heading, out);
            heading = "";
            print_line(out, *name, "%s", *value ? value : "(empty)");
        }
    }
    fprintf(out, "\nCapture, by runchart %s\n", RUNCHART_VERSION);
    for (const struct capture *const *tier = capture_tiers; *tier; tier++) {
        const char *obstacle = capture_probe(*tier, &err) < 0 ? err.message : NULL;

        print_line(out, (*tier)->name,
                   obstacle            ? "unavailable: %s"
                   : (*tier)->disturbs ? "available, only with --capture"
                                       : "available",
                   obstacle);
    }
    print_waits(out, machine);
}
