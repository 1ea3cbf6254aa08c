/* AMD cards, through the files of amdgpu and of ROCm's kfd. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/parse.h"
#include "record/gpu/drm_card.h"

#define KFD_NODES "/sys/class/kfd/kfd/topology/nodes"

static int64_t find_kfd_id(const char *address)
{
    unsigned domain, bus, device, function;
    int64_t id = UNKNOWN;

    if (sscanf(address, "%x:%x:%x.%x", &domain, &bus, &device, &function) != 4)
        return UNKNOWN;
    DIR *nodes = opendir(sysroot_path(KFD_NODES).text);
    for (int node; !known(id) && (node = sysroot_next_numbered(nodes, "")) >= 0;) {
        int64_t location, node_domain = 0;
        char properties[4096];

        file_read_small(AT_FDCWD, sysroot_path(KFD_NODES "/%d/properties", node).text, properties,
                        sizeof(properties));
        scan_keyed_int(properties, "domain ", &node_domain);
        if (scan_keyed_int(properties, "location_id ", &location) && node_domain == domain &&
            location == (bus << 8 | device << 3 | function))
            file_read_int(AT_FDCWD, sysroot_path(KFD_NODES "/%d/gpu_id", node).text, &id);
    }
    sysroot_close(nodes);
    return id;
}

static void amd_prepare(struct drm_card *card)
{
    /* The driver shows a memory clock only for a card with memory of its own. */
    if (drm_card_has_sensor(card, "freq1_input") && !drm_card_has_sensor(card, "freq2_input")) {
        card->identity.shared_memory = true;
        strcpy(card->identity.note, "power and energy include the CPU's");
    }
    card->kfd_id = find_kfd_id(card->bus);
}

/* The sensor, or else the starred line of a table such as "0: 300Mhz\n1: 600Mhz *\n". */
static double read_clock(const struct drm_card *card, const char *sensor, const char *table)
{
    double megahertz = sysroot_number(card->hwmon.text, sensor, 1e6);
    char path[sizeof(card->device.text) + 32], text[1024];
    int64_t level;

    if (!isnan(megahertz))
        return megahertz;
    snprintf(path, sizeof(path), "%s/%s", card->device.text, table);
    file_read_small(AT_FDCWD, path, text, sizeof(text));
    text[strcspn(text, "*") + (strchr(text, '*') != NULL)] = '\0';
    const char *at = strchr(text, '*') ? strrchr(text, ':') : NULL;
    if (!at)
        return NAN;
    at++;
    return scan_int(&at, &level) ? (double)level : NAN;
}

static void read_memory(const struct drm_card *card, double *values)
{
    const char *device = card->device.text;
    double total = sysroot_number(device, "mem_info_vram_total", 1);
    double used = sysroot_number(device, "mem_info_vram_used", 1);

    if (card->identity.shared_memory) {
        total += sysroot_number(device, "mem_info_gtt_total", 1);
        used += sysroot_number(device, "mem_info_gtt_used", 1);
    }
    values[GPU_MEMORY_TOTAL_BYTES] = total;
    values[GPU_MEMORY_USED_BYTES] = used;
    values[GPU_MEMORY_FREE_BYTES] = total - used;
}

static double read_percent(const struct drm_card *card, const char *name)
{
    double percent = sysroot_number(card->device.text, name, 1);

    return percent >= 0 && percent <= 100 ? percent : NAN;
}

static void amd_read(struct drm_card *card, double *values)
{
    const char *hwmon = card->hwmon.text;
    double power = sysroot_number(hwmon, "power1_average", 1e6);

    values[GPU_UTILIZATION_PCT] = read_percent(card, "gpu_busy_percent");
    values[GPU_MEMORY_ACTIVITY_PCT] = read_percent(card, "mem_busy_percent");
    read_memory(card, values);
    values[GPU_POWER_W] = isnan(power) ? sysroot_number(hwmon, "power1_input", 1e6) : power;
    values[GPU_POWER_LIMIT_W] = sysroot_number(hwmon, "power1_cap", 1e6);
    values[GPU_ENERGY_J] = sysroot_number(hwmon, "energy1_input", 1e6);
    values[GPU_TEMPERATURE_C] = sysroot_number(hwmon, "temp1_input", 1e3);
    if (isnan(values[GPU_TEMPERATURE_C]) && !drm_card_has_sensor(card, "temp1_input"))
        values[GPU_TEMPERATURE_C] = sysroot_number(hwmon, "temp2_input", 1e3);
    values[GPU_CLOCK_MHZ] = read_clock(card, "freq1_input", "pp_dpm_sclk");
    values[GPU_MEMORY_CLOCK_MHZ] = read_clock(card, "freq2_input", "pp_dpm_mclk");
    values[GPU_FAN_PCT] = sysroot_number(hwmon, "pwm1", 2.55);
}

/* ROCm's work goes through /dev/kfd and is in no engine's time, so it would read as idle. */
static void amd_amend_process(const struct drm_card *card, struct gpu_process *process)
{
    DIR *descriptors = opendir(sysroot_path("/proc/%" PRId64 "/fd", process->pid).text);
    bool computes = sysroot_next_descriptor(descriptors, "/dev/kfd") >= 0;
    int64_t bytes;

    sysroot_close(descriptors);
    if (!computes)
        return;
    process->utilization_pct = NAN;
    struct sysroot_path path = sysroot_path("/sys/class/kfd/kfd/proc/%" PRId64 "/vram_%" PRId64,
                                            process->pid, card->kfd_id);
    if (file_read_int(AT_FDCWD, path.text, &bytes))
        process->memory_bytes = fmax(process->memory_bytes, (double)bytes);
}

const struct drm_vendor amd_vendor = {"AMD", {"amdgpu"}, amd_prepare, amd_read, amd_amend_process};
