/* NVIDIA cards and their MIG instances, through NVML. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "record/gpu/nvidia/nvml_processes.h"
#include "record/gpu/reader/backend.h"
#include "record/gpu/reader/sysroot.h"

#define MAX_INSTANCES 16
#define RETRY_NS (5 * NS_PER_S)
#define RELIST_NS NS_PER_S

/* A card, or one of its instances. */
struct device {
    nv_handle handle;
    bool present;
    struct gpu_identity identity;
    unsigned refused_set; /* bits, by enum gpu_value, of what it will never give */
    bool is_mig;          /* an instance, or a card in MIG mode */
    bool old_memory_call;
    int fatal_code; /* of the current reading */
    struct nv_processes processes;
};

struct card {
    struct device whole, instances[MAX_INSTANCES];
    int open_code;
    int64_t next_open_ns, next_listing_ns;
    bool is_tegra;
    struct sysroot_path tegra_thermal_zone;
};

struct nvml {
    struct nv_api api;
    char driver[80];
    struct card *cards;
};

static bool is_refusal(int code)
{
    return code == NV_ERROR_NOT_SUPPORTED || code == NV_ERROR_FUNCTION_NOT_FOUND ||
           code == NV_ERROR_DEPRECATED;
}

static bool worth_asking(const struct device *device, enum gpu_value value)
{
    return !device->fatal_code && !(device->refused_set & 1U << value);
}

/* Whether the call worked; and if not, remembers what that means for later calls. */
static bool worked(struct device *device, enum gpu_value value, int code)
{
    if (is_refusal(code))
        device->refused_set |= 1U << value;
    if (code == NV_ERROR_GPU_IS_LOST || code == NV_ERROR_RESET_REQUIRED)
        device->fatal_code = code;
    return code == NV_SUCCESS;
}

#define ASK(device, value, call) (worth_asking(device, value) && worked(device, value, call))

static int get_memory(const struct nv_api *api, struct device *device, struct nv_memory *memory)
{
    if (!device->old_memory_call) {
        struct nv_memory_v2 v2 = {NV_VERSION_WORD(struct nv_memory_v2, 2)};
        int code = NV_CALL(api, memory_v2, device->handle, &v2);

        *memory = (struct nv_memory){v2.total, v2.free, v2.used};
        if (!is_refusal(code) && code != NV_ERROR_ARGUMENT_VERSION_MISMATCH)
            return code;
        device->old_memory_call = true;
    }
    return NV_CALL(api, memory, device->handle, memory);
}

static int get_temperature(const struct nv_api *api, nv_handle handle, double *celsius)
{
    struct nv_temperature newer = {NV_VERSION_WORD(struct nv_temperature, 1), NV_TEMPERATURE_GPU};
    unsigned older = 0;
    int code = NV_CALL(api, temperature, handle, NV_TEMPERATURE_GPU, &older);

    *celsius = older;
    if (is_refusal(code)) {
        code = NV_CALL(api, temperature_v, handle, &newer);
        *celsius = newer.celsius;
    }
    return code;
}

static int get_reasons(const struct nv_api *api, nv_handle handle, nv_u64 *mask)
{
    int code = NV_CALL(api, event_reasons, handle, mask);

    return code == NV_ERROR_FUNCTION_NOT_FOUND ? NV_CALL(api, throttle_reasons, handle, mask)
                                               : code;
}

static void read_memory(const struct nv_api *api, struct device *device, double *values)
{
    struct nv_memory memory;

    if (!ASK(device, GPU_MEMORY_USED_BYTES, get_memory(api, device, &memory)) || memory.total == 0)
        return;
    values[GPU_MEMORY_TOTAL_BYTES] = (double)memory.total;
    values[GPU_MEMORY_USED_BYTES] = (double)memory.used;
    values[GPU_MEMORY_FREE_BYTES] = (double)memory.free;
}

static void read_sensors(const struct nv_api *api, struct device *device, double *values)
{
    nv_handle handle = device->handle;
    struct nv_utilization use;
    unsigned number;
    nv_u64 wide;
    double celsius;

    if (ASK(device, GPU_UTILIZATION_PCT, NV_CALL(api, utilization, handle, &use))) {
        values[GPU_UTILIZATION_PCT] = use.gpu <= 100 ? (double)use.gpu : NAN;
        values[GPU_MEMORY_ACTIVITY_PCT] = use.memory <= 100 ? (double)use.memory : NAN;
    }
    if (ASK(device, GPU_POWER_W, NV_CALL(api, power, handle, &number)))
        values[GPU_POWER_W] = number / 1e3;
    if (ASK(device, GPU_POWER_SET_LIMIT_W, NV_CALL(api, set_limit, handle, &number)))
        values[GPU_POWER_SET_LIMIT_W] = number / 1e3;
    if (ASK(device, GPU_POWER_LIMIT_W, NV_CALL(api, enforced_limit, handle, &number)))
        values[GPU_POWER_LIMIT_W] = number / 1e3;
    else if (device->refused_set & 1U << GPU_POWER_LIMIT_W)
        values[GPU_POWER_LIMIT_W] = values[GPU_POWER_SET_LIMIT_W];
    if (ASK(device, GPU_ENERGY_J, NV_CALL(api, energy, handle, &wide)))
        values[GPU_ENERGY_J] = (double)wide / 1e3;
    if (ASK(device, GPU_TEMPERATURE_C, get_temperature(api, handle, &celsius)))
        values[GPU_TEMPERATURE_C] = celsius;
    if (ASK(device, GPU_CLOCK_MHZ, NV_CALL(api, clock, handle, NV_CLOCK_SM, &number)))
        values[GPU_CLOCK_MHZ] = number;
    if (ASK(device, GPU_MEMORY_CLOCK_MHZ, NV_CALL(api, clock, handle, NV_CLOCK_MEM, &number)))
        values[GPU_MEMORY_CLOCK_MHZ] = number;
    if (ASK(device, GPU_FAN_PCT, NV_CALL(api, fan, handle, &number)))
        values[GPU_FAN_PCT] = number;
    if (ASK(device, GPU_PSTATE, NV_CALL(api, pstate, handle, &number)) && number <= NV_PSTATE_15)
        values[GPU_PSTATE] = number;
    if (ASK(device, GPU_THROTTLE_MASK, get_reasons(api, handle, &wide)))
        values[GPU_THROTTLE_MASK] = (double)wide;
}

/* A Jetson Orin's NVML gives a name, and then nothing or nonsense. */
static void find_tegra_thermal_zone(struct card *card)
{
    DIR *zones = opendir(sysroot_path("/sys/class/thermal").text);

    for (int number; (number = sysroot_next_numbered(zones, "thermal_zone")) >= 0;) {
        struct sysroot_path zone = sysroot_path("/sys/class/thermal/thermal_zone%d", number);
        char type[32];

        if (sysroot_line(zone.text, "type", type, sizeof(type)) && !strcmp(type, "gpu-thermal"))
            card->tegra_thermal_zone = zone;
    }
    sysroot_close(zones);
}

static void read_tegra(const struct card *card, double *values)
{
    values[GPU_UTILIZATION_PCT] =
        sysroot_number(sysroot_path("/sys/devices/platform/gpu.0").text, "load", 10);
    if (card->tegra_thermal_zone.text[0])
        values[GPU_TEMPERATURE_C] = sysroot_number(card->tegra_thermal_zone.text, "temp", 1e3);
}

static void get_text(int (*get)(nv_handle, char *, unsigned), nv_handle handle, char *text,
                     unsigned capacity)
{
    if (!get || get(handle, text, capacity) != NV_SUCCESS)
        text[0] = '\0';
    text[capacity - 1] = '\0';
}

static void identify(const struct nvml *nvml, struct device *device)
{
    const struct nv_api *api = &nvml->api;
    struct gpu_identity *identity = &device->identity;
    struct nv_memory memory;
    struct nv_pci pci = {0};

    *identity = (struct gpu_identity){.foreign_pids = true};
    device->refused_set = 0;
    get_text(api->name, device->handle, identity->name, sizeof(identity->name));
    get_text(api->uuid, device->handle, identity->uuid, sizeof(identity->uuid));
    snprintf(identity->driver, sizeof(identity->driver), "%s", nvml->driver);
    if (NV_CALL(api, pci, device->handle, &pci) == NV_SUCCESS)
        snprintf(identity->bus, sizeof(identity->bus), "%.31s", pci.bus_id);

    int code = get_memory(api, device, &memory);
    identity->shared_memory = code == NV_ERROR_NOT_SUPPORTED ||
                              (code == NV_SUCCESS && memory.total == 0) ||
                              strstr(identity->name, "(nvgpu)");
    if (code == NV_SUCCESS && device->old_memory_call && !identity->shared_memory)
        strcpy(identity->note, "memory in use includes what the driver reserves");
}

static bool open_card(const struct nvml *nvml, unsigned index, struct gpu_answer *answer)
{
    struct card *card = &nvml->cards[index];

    if (clock_now_ns() < card->next_open_ns)
        return false;
    card->open_code = nvml->api.handle(index, &card->whole.handle);
    card->next_open_ns = clock_now_ns() + RETRY_NS;
    if (card->open_code != NV_SUCCESS)
        return false;
    card->whole.present = true;
    identify(nvml, &card->whole);
    card->is_tegra = strstr(card->whole.identity.name, "(nvgpu)");
    if (card->is_tegra)
        find_tegra_thermal_zone(card);
    gpu_answer_identity(answer, GPU_WHOLE, &card->whole.identity);
    return true;
}

static void answer_problem(struct gpu_answer *answer, int instance, const char *problem)
{
    struct gpu_reading reading = gpu_reading_blank();

    snprintf(reading.problem, sizeof(reading.problem), "%s", problem);
    gpu_answer_reading(answer, instance, &reading);
}

static unsigned count_instance_slots(const struct nv_api *api, nv_handle handle)
{
    unsigned mode = 0, pending, slots = 0;

    if (NV_CALL(api, mig_mode, handle, &mode, &pending) != NV_SUCCESS ||
        mode != NV_DEVICE_MIG_ENABLE || NV_CALL(api, mig_slots, handle, &slots) != NV_SUCCESS)
        return 0;
    return slots;
}

/* Handles go stale and are reused when the card is divided anew, so only a UUID tells. */
static void list_instances(const struct nvml *nvml, struct card *card, struct gpu_answer *answer)
{
    unsigned slots = count_instance_slots(&nvml->api, card->whole.handle);

    card->whole.is_mig = slots > 0;
    for (unsigned slot = 0; slot < MAX_INSTANCES; slot++) {
        struct device *instance = &card->instances[slot];
        char uuid[sizeof(instance->identity.uuid)] = "";
        bool exists = slot < slots && NV_CALL(&nvml->api, mig_handle, card->whole.handle, slot,
                                              &instance->handle) == NV_SUCCESS;

        if (exists)
            get_text(nvml->api.uuid, instance->handle, uuid, sizeof(uuid));
        if (instance->present && (!exists || strcmp(uuid, instance->identity.uuid) != 0)) {
            struct gpu_reading last = gpu_reading_blank();

            last.removed = true;
            gpu_answer_reading(answer, (int)slot, &last);
            instance->present = false;
        }
        if (exists && !instance->present) {
            instance->present = instance->is_mig = true;
            identify(nvml, instance);
            gpu_answer_identity(answer, (int)slot, &instance->identity);
        }
    }
}

static void read_device(const struct nv_api *api, struct device *device, int instance,
                        bool wants_processes, struct gpu_answer *answer)
{
    struct gpu_reading reading = gpu_reading_blank();

    device->fatal_code = 0;
    if (instance == GPU_WHOLE)
        read_sensors(api, device, reading.values);
    read_memory(api, device, reading.values);
    if (device->fatal_code) {
        answer_problem(answer, instance, nv_describe(device->fatal_code).text);
        return;
    }
    reading.lists_processes =
        wants_processes && nv_processes_read(&device->processes, api, device->handle);
    if (reading.lists_processes && !device->is_mig)
        nv_processes_add_utilization(&device->processes, api, device->handle,
                                     reading.values[GPU_UTILIZATION_PCT] == 0);
    if (reading.lists_processes)
        ARRAY_EACH(process, &device->processes.found)
            gpu_answer_process(answer, instance, process);
    gpu_answer_reading(answer, instance, &reading);
}

static void nvml_read(void *state, int index, const struct gpu_question *question,
                      struct gpu_answer *answer)
{
    const struct nvml *nvml = state;
    struct card *card = &nvml->cards[index];
    bool divided = false;

    if (!card->whole.present && !open_card(nvml, (unsigned)index, answer)) {
        answer_problem(answer, GPU_WHOLE, nv_describe(card->open_code).text);
        return;
    }
    if (card->is_tegra) {
        struct gpu_reading reading = gpu_reading_blank();

        read_tegra(card, reading.values);
        gpu_answer_reading(answer, GPU_WHOLE, &reading);
        return;
    }
    if (clock_now_ns() >= card->next_listing_ns && !card->whole.fatal_code) {
        list_instances(nvml, card, answer);
        card->next_listing_ns = clock_now_ns() + RELIST_NS;
    }
    for (int slot = 0; slot < MAX_INSTANCES; slot++) {
        if (card->instances[slot].present) {
            read_device(&nvml->api, &card->instances[slot], slot, question->wants_processes,
                        answer);
            divided = true;
        }
    }
    /* With privileges the card lists its instances' processes again. */
    read_device(&nvml->api, &card->whole, GPU_WHOLE, question->wants_processes && !divided, answer);
}

/* A process has one NVML. */
static struct nvml library;

static int nvml_load(struct error *err)
{
    return nv_load(&library.api, err);
}

static int nvml_open(void **state, struct error *err)
{
    unsigned count = 0;
    int rc = nv_init(&library.api, err);

    if (rc < 0)
        return rc;
    int code = library.api.count(&count);
    if (code != NV_SUCCESS)
        return error_set(err, -EIO, "%s", nv_describe(code).text);
    if (count == 0)
        return error_set(err, -ENODEV, "the driver finds no GPU");
    if (NV_CALL(&library.api, driver, library.driver, sizeof(library.driver)) != NV_SUCCESS)
        library.driver[0] = '\0';

    count = MIN(count, GPU_MAX_CARDS);
    library.cards = calloc(count, sizeof(*library.cards));
    *state = &library;
    return library.cards ? (int)count : error_no_memory(err);
}

const struct gpu_backend nvml_backend = {
    .name = "NVIDIA", .load = nvml_load, .open = nvml_open, .read = nvml_read};
