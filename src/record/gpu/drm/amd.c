/* AMD cards, through the files of amdgpu and of ROCm's kfd. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/parse.h"
#include "record/gpu/drm/drm_card.h"

#define KFD_NODES "/sys/class/kfd/kfd/topology/nodes"

/*
 * A node's location is its card's PCI address. The partitions of a card have their numbers where
 * the function belongs, so those of a card at function 0 differ from it there.
 */
static bool is_node_of(const struct drm_card *card, const char *properties)
{
    unsigned domain, bus, device, function;
    int64_t location, node_domain = 0;
    char address[sizeof(card->bus)];

    scan_keyed_int(properties, "domain ", &node_domain);
    if (sscanf(card->bus, "%x:%x:%x.%x", &domain, &bus, &device, &function) != 4 ||
        !scan_keyed_int(properties, "location_id ", &location) || node_domain != domain ||
        (location & 0xfff8) != (bus << 8 | device << 3))
        return false;
    snprintf(address, sizeof(address), "%04x:%02x:%02x.%x", domain, bus, device,
             (unsigned)(location & 7));
    return (location & 7) == function || (function == 0 && !drm_card_exists_at(address));
}

static void find_kfd_ids(struct drm_card *card)
{
    DIR *nodes = opendir(sysroot_path(KFD_NODES).text);

    for (int node; card->kfd_id_count < COUNT_OF(card->kfd_ids) &&
                   (node = sysroot_next_numbered(nodes, "")) >= 0;) {
        char properties[4096];
        int64_t id;

        file_read_small(AT_FDCWD, sysroot_path(KFD_NODES "/%d/properties", node).text, properties,
                        sizeof(properties));
        if (is_node_of(card, properties) &&
            file_read_int(AT_FDCWD, sysroot_path(KFD_NODES "/%d/gpu_id", node).text, &id))
            card->kfd_ids[card->kfd_id_count++] = id;
    }
    sysroot_close(nodes);
}

/* Most APUs set some memory aside as VRAM, but have no memory clock. An MI300A is the reverse. */
static bool is_apu(const struct drm_card *card)
{
    return sysroot_number(card->device.text, "mem_info_vram_total", 1) == 0 ||
           (drm_card_has_sensor(card, "freq1_input") && !drm_card_has_sensor(card, "freq2_input"));
}

static void amd_prepare(struct drm_card *card)
{
    if (is_apu(card)) {
        card->identity.shared_memory = true;
        strcpy(card->identity.note, "power and energy include the CPU's");
    }
    find_kfd_ids(card);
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
    if (total == 0)
        return;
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
    int64_t total_bytes = UNKNOWN, bytes;

    sysroot_close(descriptors);
    if (!computes)
        return;
    process->utilization_pct = NAN;
    for (size_t i = 0; i < card->kfd_id_count; i++) {
        struct sysroot_path path = sysroot_path("/sys/class/kfd/kfd/proc/%" PRId64 "/vram_%" PRId64,
                                                process->pid, card->kfd_ids[i]);
        if (file_read_int(AT_FDCWD, path.text, &bytes))
            total_bytes = known_sum(total_bytes, bytes);
    }
    process->memory_bytes = fmax(process->memory_bytes, known_to_double(total_bytes));
}

const struct drm_vendor amd_vendor = {"AMD", {"amdgpu"}, amd_prepare, amd_read, amd_amend_process};
