/*
 * A stand-in for libnvidia-ml.so.1, scripted by files in the folder that STAND_IN_NVML names.
 *
 * script     Lines of "KEY STEP..." or, for one GPU, "GPU.KEY STEP...". Each call takes the next
 *            step, and the last one repeats. A step is a number; +N for N more than the last; EN
 *            for error code N; SN to sleep N seconds first; K to crash; or F for the number
 *            that the file named KEY holds at that moment.
 * processes  Lines of "DEVICE PID BYTES UTILIZATION", read at each call. DEVICE is a GPU's index,
 *            or 100 * (GPU + 1) + SLOT for a MIG instance.
 * calls      If it exists, gets a line "read GPU PID" for each reading of a GPU, "list GPU PID"
 *            for its processes, and "samples GPU PID" for their utilization. PID is the caller's.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/gpu/nvidia/nvml_api.h"

#define MAX_GPUS 16
#define MIB (1024ULL * 1024)
#define RESERVED (480 * MIB)

/* clang-format off */
#define KEYS(X) \
    X(init, 0) X(count, 1) X(handle, 0) X(utilization, 50) X(memory, 1024 * MIB) \
    X(total, 81559 * MIB) X(power, 100000) X(limit, 700000) X(enforced, 0) X(energy, 0) \
    X(clock, 1980) X(memory_clock, 2619) X(fan, 30) X(pstate, 0) X(reasons, 1) X(mig, 0) \
    X(temperature, 59) X(layout, 0) X(list, 0) X(samples, 0)
/* clang-format on */

#define KEY_CONSTANT(name, fallback) KEY_##name,
#define KEY_NAME(name, fallback) #name,
#define KEY_FALLBACK(name, fallback) (fallback),
enum key {
    KEYS(KEY_CONSTANT) KEY_COUNT
};
static const char *const key_names[] = {KEYS(KEY_NAME)};
static const nv_u64 fallbacks[] = {KEYS(KEY_FALLBACK)};

struct nv_device {
    int gpu;
    int slot; /* -1 for the whole card */
};

struct listed {
    unsigned pid, utilization;
    nv_u64 bytes;
};

static char script[16384] = "\n";
static struct nv_device devices[MAX_GPUS][8];
static int calls_fd = -1;
static struct {
    const char *step;
    nv_u64 value;
} cursors[MAX_GPUS][KEY_COUNT];

static const char *path_of(const char *name, char *path, size_t capacity)
{
    const char *folder = getenv("STAND_IN_NVML");

    snprintf(path, capacity, "%s/%s", folder ? folder : ".", name);
    return path;
}

static const char *find_steps(int gpu, const char *key)
{
    char own[64], common[64];

    snprintf(own, sizeof(own), "\n%d.%s ", gpu, key);
    snprintf(common, sizeof(common), "\n%s ", key);
    const char *line = strstr(script, own);
    line = line ? line : strstr(script, common);
    return line ? strchr(line, ' ') + 1 : NULL;
}

static nv_u64 read_number(const char *name)
{
    char path[4096];
    FILE *in = fopen(path_of(name, path, sizeof(path)), "r");
    nv_u64 number;

    if (!in || fscanf(in, "%llu", &number) != 1)
        number = 0;
    if (in)
        fclose(in);
    return number;
}

static int next(int gpu, enum key key, nv_u64 *value)
{
    __typeof__(&cursors[0][0]) cursor = &cursors[gpu][key];

    if (!cursor->step) {
        const char *steps = find_steps(gpu, key_names[key]);

        cursor->step = steps ? steps : "+0";
        cursor->value = fallbacks[key];
    }
    const char *step = cursor->step, *end = step + strcspn(step, " \n");
    if (*end == ' ')
        cursor->step = end + 1;
    if (*step == 'E')
        return atoi(step + 1);
    if (*step == 'K')
        raise(SIGKILL);
    if (*step == 'F')
        cursor->value = read_number(key_names[key]);
    else if (*step == 'S')
        usleep((useconds_t)(atof(step + 1) * 1e6));
    else
        cursor->value = strtoull(step, NULL, 0) + (*step == '+' ? cursor->value : 0);
    *value = cursor->value;
    return NV_SUCCESS;
}

static int next_small(const struct nv_device *device, enum key key, unsigned *out)
{
    nv_u64 value = 0;
    int code = device->slot < 0 ? next(device->gpu, key, &value) : NV_ERROR_NOT_SUPPORTED;

    *out = (unsigned)value;
    return code;
}

/* The key `mig` is a mask of the slots that hold an instance. */
static bool is_mig(const struct nv_device *device)
{
    return cursors[device->gpu][KEY_mig].value != 0;
}

static void log_call(const char *what, const struct nv_device *device)
{
    if (calls_fd >= 0)
        dprintf(calls_fd, "%s %d %d\n", what, device->gpu, (int)getpid());
}

int nvmlInit_v2(void)
{
    char path[4096];
    FILE *in = fopen(path_of("script", path, sizeof(path)), "r");
    nv_u64 unused;

    if (in) {
        script[1 + fread(script + 1, 1, sizeof(script) - 2, in)] = '\0';
        fclose(in);
    }
    calls_fd = open(path_of("calls", path, sizeof(path)), O_WRONLY | O_APPEND);
    dprintf(STDOUT_FILENO, "A banner, like that of the toolkit's stub\n");
    return next(0, KEY_init, &unused);
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    return next_small(&(struct nv_device){0, -1}, KEY_count, count);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned gpu, nv_handle *handle)
{
    nv_u64 unused;

    devices[gpu][0] = (struct nv_device){(int)gpu, -1};
    *handle = &devices[gpu][0];
    return next((int)gpu, KEY_handle, &unused);
}

int nvmlSystemGetDriverVersion(char *text, unsigned capacity)
{
    snprintf(text, capacity, "590.48.01");
    return NV_SUCCESS;
}

int nvmlDeviceGetName(nv_handle device, char *text, unsigned capacity)
{
    const char *name = find_steps(device->gpu, "name");

    name = name ? name : "NVIDIA Stand-in 80GB";
    snprintf(text, capacity, "%.*s%s", (int)strcspn(name, "\n"), name,
             device->slot < 0 ? "" : " MIG 1g.10gb");
    return NV_SUCCESS;
}

int nvmlDeviceGetUUID(nv_handle device, char *text, unsigned capacity)
{
    nv_u64 layout = 0;

    if (device->slot < 0)
        snprintf(text, capacity, "GPU-0000000%d-feed", device->gpu);
    else if (next(device->gpu, KEY_layout, &layout) == NV_SUCCESS)
        snprintf(text, capacity, "MIG-0000000%d-%d-%llu", device->gpu, device->slot, layout);
    return NV_SUCCESS;
}

int nvmlDeviceGetPciInfo_v3(nv_handle device, struct nv_pci *pci)
{
    snprintf(pci->bus_id, sizeof(pci->bus_id), "00000000:%02X:00.0", 0x0C + device->gpu);
    return NV_SUCCESS;
}

int nvmlDeviceGetUtilizationRates(nv_handle device, struct nv_utilization *use)
{
    if (is_mig(device))
        return NV_ERROR_NOT_SUPPORTED;
    log_call("read", device);
    int code = next_small(device, KEY_utilization, &use->gpu);
    use->memory = use->gpu / 2;
    return code;
}

int nvmlDeviceGetMemoryInfo(nv_handle device, struct nv_memory *memory)
{
    *memory = (struct nv_memory){0};
    next(device->gpu, KEY_total, &memory->total);
    int code = next(device->gpu, KEY_memory, &memory->used);
    if (device->slot >= 0)
        *memory = (struct nv_memory){.total = 10240 * MIB, .used = MIB * 100 * (device->slot + 1)};
    memory->used += RESERVED;
    memory->free = memory->total - memory->used;
    return code;
}

#define SMALL_READING(function, key)                \
    int function(nv_handle device, unsigned *value) \
    {                                               \
        return next_small(device, key, value);      \
    }
SMALL_READING(nvmlDeviceGetPowerManagementLimit, KEY_limit)
SMALL_READING(nvmlDeviceGetFanSpeed, KEY_fan)
SMALL_READING(nvmlDeviceGetPerformanceState, KEY_pstate)

int nvmlDeviceGetPowerUsage(nv_handle device, unsigned *milliwatts)
{
    if (is_mig(device))
        log_call("read", device);
    return next_small(device, KEY_power, milliwatts);
}

/* It is the limit that was set, unless something else holds the card below that. */
int nvmlDeviceGetEnforcedPowerLimit(nv_handle device, unsigned *milliwatts)
{
    if (find_steps(device->gpu, "enforced"))
        return next_small(device, KEY_enforced, milliwatts);
    *milliwatts = (unsigned)cursors[device->gpu][KEY_limit].value;
    return *milliwatts ? NV_SUCCESS : NV_ERROR_NOT_SUPPORTED;
}

int nvmlDeviceGetTotalEnergyConsumption(nv_handle device, nv_u64 *millijoules)
{
    return find_steps(device->gpu, "energy") ? next(device->gpu, KEY_energy, millijoules)
                                             : NV_ERROR_NOT_SUPPORTED;
}

int nvmlDeviceGetClockInfo(nv_handle device, int clock, unsigned *megahertz)
{
    if (clock != NV_CLOCK_SM && clock != NV_CLOCK_MEM)
        return NV_ERROR_NOT_SUPPORTED;
    return next_small(device, clock == NV_CLOCK_SM ? KEY_clock : KEY_memory_clock, megahertz);
}

static unsigned read_processes(nv_handle device, struct listed *all, unsigned capacity)
{
    int wanted = device->slot < 0 ? device->gpu : 100 * (device->gpu + 1) + device->slot, number;
    char path[4096];
    FILE *in = fopen(path_of("processes", path, sizeof(path)), "r");
    unsigned count = 0;

    while (in && count < capacity &&
           fscanf(in, "%d %u %llu %u", &number, &all[count].pid, &all[count].bytes,
                  &all[count].utilization) == 4)
        count += number == wanted;
    if (in)
        fclose(in);
    return count;
}

static int list_processes(nv_handle device, unsigned *count, char *entries, size_t stride)
{
    struct listed all[1024];
    unsigned capacity = *count;
    nv_u64 unused;

    log_call("list", device);
    *count = read_processes(device, all, 1024);
    if (*count > capacity)
        return NV_ERROR_INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++) {
        memset(entries + i * stride, 0xFF, stride);
        memcpy(entries + i * stride, &(struct nv_process){all[i].pid, all[i].bytes},
               sizeof(struct nv_process));
    }
    return next(device->gpu, KEY_list, &unused);
}

/* Every process is in both lists, as one that computes and draws is. */
#define PROCESS_LISTS(suffix, stride)                                                           \
    int nvmlDeviceGetComputeRunningProcesses##suffix(nv_handle device, unsigned *n, void *all)  \
    {                                                                                           \
        return list_processes(device, n, all, stride);                                          \
    }                                                                                           \
    int nvmlDeviceGetGraphicsRunningProcesses##suffix(nv_handle device, unsigned *n, void *all) \
    {                                                                                           \
        return list_processes(device, n, all, stride);                                          \
    }
PROCESS_LISTS(, 16)

#ifdef GENERATION_OLD

int nvmlDeviceGetTemperature(nv_handle device, int sensor, unsigned *celsius)
{
    return sensor == 0 ? next_small(device, KEY_temperature, celsius) : NV_ERROR_NOT_SUPPORTED;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(nv_handle device, nv_u64 *mask)
{
    return next(device->gpu, KEY_reasons, mask);
}

#else

int nvmlDeviceGetConfComputeMemSizeInfo(void)
{
    return NV_ERROR_NOT_SUPPORTED;
}

#ifdef GENERATION_EARLY535
PROCESS_LISTS(_v3, 32)
#else
PROCESS_LISTS(_v3, 24)

int nvmlDeviceGetRunningProcessDetailList(void)
{
    return NV_ERROR_NOT_SUPPORTED;
}
#endif

int nvmlDeviceGetTemperatureV(nv_handle device, struct nv_temperature *temperature)
{
    if (temperature->version != 0x0100000C)
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;
    return next_small(device, KEY_temperature, (unsigned *)&temperature->celsius);
}

int nvmlDeviceGetCurrentClocksEventReasons(nv_handle device, nv_u64 *mask)
{
    return next(device->gpu, KEY_reasons, mask);
}

int nvmlDeviceGetMemoryInfo_v2(nv_handle device, struct nv_memory_v2 *memory)
{
    struct nv_memory old;

    if (memory->version != 0x02000028)
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;
    int code = nvmlDeviceGetMemoryInfo(device, &old);
    *memory =
        (struct nv_memory_v2){memory->version, old.total, RESERVED, old.free, old.used - RESERVED};
    return code;
}

int nvmlDeviceGetProcessUtilization(nv_handle device, struct nv_process_sample *samples,
                                    unsigned *count, nv_u64 since_us)
{
    struct listed all[1024];
    unsigned capacity = *count, listed = read_processes(device, all, 1024);
    nv_u64 unused;
    int code = is_mig(device) ? NV_ERROR_NOT_SUPPORTED : next(device->gpu, KEY_samples, &unused);

    log_call("samples", device);
    *count = listed;
    if (code != NV_SUCCESS || listed > capacity)
        return code != NV_SUCCESS ? code : NV_ERROR_INSUFFICIENT_SIZE;
    *count = 0;
    for (unsigned i = 0; i < listed; i++)
        if (all[i].utilization > 0)
            samples[(*count)++] =
                (struct nv_process_sample){all[i].pid, since_us + 1, all[i].utilization};
    return *count > 0 ? NV_SUCCESS : NV_ERROR_NOT_FOUND;
}

int nvmlDeviceGetMigMode(nv_handle device, unsigned *current, unsigned *pending)
{
    int code = next_small(device, KEY_mig, current);

    *current = *pending = *current != 0;
    return code;
}

int nvmlDeviceGetMaxMigDeviceCount(nv_handle device UNUSED, unsigned *count)
{
    *count = 7;
    return NV_SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(nv_handle device, unsigned slot, nv_handle *handle)
{
    if (!(cursors[device->gpu][KEY_mig].value >> slot & 1))
        return NV_ERROR_NOT_FOUND;
    *handle = &devices[device->gpu][slot + 1];
    **handle = (struct nv_device){device->gpu, (int)slot};
    return NV_SUCCESS;
}

#endif
