/* `runchart env --json`. */
#include <string.h>

#include "base/json_writer.h"
#include "record/environment/capture_probe.h"
#include "record/environment/machine.h"

static const char *or_null(const char *text)
{
    return text[0] ? text : NULL;
}

static void write_gpus(struct json_writer *json, const struct machine *machine)
{
    json_begin_array(json, "gpus");
    for (const struct gpu *gpu = NULL; (gpu = gpu_monitor_next(machine->gpus, gpu));) {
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
                gpu_monitor_next(machine->gpus, NULL) ? NULL : gpu_monitor_absence(machine->gpus));
}

static void write_python(struct json_writer *json, const struct python_answers *python)
{
    json_begin_object(json, "python");
    for (const struct python_question *question = python_questions; question->key; question++) {
        const char *key = question->key, *answer = python_answer(python, key);

        if (answer && strcmp(key, "cuda_available") == 0)
            json_bool(json, key, strcmp(answer, "True") == 0);
        else
            json_string(json, key, answer);
    }
    json_string(json, "alloc_conf", environment_allocator_setting());
    json_string(json, "problem", or_null(python->problem));
    json_end_object(json);
}

void machine_write_json(FILE *out, const struct machine *machine)
{
    struct json_writer json = {out, .indent_depth = 3};
    struct error err;

    json_begin_object(&json, NULL);
    json_int(&json, "schema", 1);
    json_string(&json, "date", machine->date);
    json_string(&json, FACT_VERSION, RUNCHART_VERSION);
    json_string(&json, "host", or_null(machine->system.host));
    json_string(&json, FACT_OS, or_null(machine->system.os));
    json_string(&json, FACT_KERNEL, or_null(machine->system.kernel));
    json_string(&json, FACT_CPU_MODEL, or_null(machine->system.cpu_model));
    json_string(&json, FACT_CPU_GOVERNOR, or_null(machine->system.cpu_governor));
    json_int(&json, FACT_CPUS, machine->cpus);
    json_int(&json, FACT_MEMORY_BYTES, machine->memory_bytes);
    json_double(&json, FACT_CPU_LIMIT, machine->limits.cpu_limit);
    json_double(&json, FACT_CPU_QUOTA, machine->limits.cpu_quota);
    json_int(&json, FACT_MEMORY_LIMIT_BYTES, machine->limits.memory_limit_bytes);
    write_gpus(&json, machine);
    write_python(&json, &machine->python);

    json_begin_object(&json, "settings");
    for (const char *const *name = environment_settings; *name; name++)
        if (getenv(*name))
            json_string(&json, *name, getenv(*name));
    json_end_object(&json);

    json_begin_object(&json, "waits");
    json_bool(&json, "available", !machine->waits_hidden);
    json_string(&json, "reason",
                machine->waits_hidden ? machine->waits_hidden : machine->waits_limited);
    json_end_object(&json);

    json_begin_array(&json, "capture");
    for (const struct capture *const *tier = capture_tiers; *tier; tier++) {
        const char *obstacle = capture_probe(*tier, &err) < 0 ? err.message : NULL;

        json_begin_object(&json, NULL);
        json_string(&json, "name", (*tier)->name);
        json_bool(&json, "available", !obstacle);
        json_string(&json, "reason", obstacle);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}
