/* Intel cards, through i915 and xe. Neither states its load or memory, so clients are summed. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "record/gpu/drm/drm_card.h"

#define INTEGRATED_BUS "0000:00:02.0"
#define MAX_SENSORS 4

/* Names the sensor labelled for the chip, or else the first: "card" may stay at zero for good. */
static void choose_sensor(const struct drm_card *card, const char *kind, char *file,
                          size_t capacity)
{
    snprintf(file, capacity, "%s1_input", kind);
    for (int number = 1; number <= MAX_SENSORS; number++) {
        char name[32], label[32];

        snprintf(name, sizeof(name), "%s%d_label", kind, number);
        if (sysroot_line(card->hwmon.text, name, label, sizeof(label)) && !strcmp(label, "pkg"))
            snprintf(file, capacity, "%s%d_input", kind, number);
    }
}

static void intel_prepare(struct drm_card *card)
{
    card->identity.shared_memory = strcmp(card->bus, INTEGRATED_BUS) == 0;
    card->identity.derived_set =
        1U << GPU_UTILIZATION_PCT | 1U << GPU_MEMORY_USED_BYTES | 1U << GPU_POWER_W;
    strcpy(card->identity.note, "utilization and memory are sums over the visible processes");
    choose_sensor(card, "energy", card->energy_file, sizeof(card->energy_file));
    choose_sensor(card, "temp", card->temperature_file, sizeof(card->temperature_file));
    card->energy_j = NAN;
}

static void read_energy(struct drm_card *card, double *values)
{
    double joules = sysroot_number(card->hwmon.text, card->energy_file, 1e6);
    int64_t now_ns = clock_now_ns();

    values[GPU_ENERGY_J] = joules;
    if (joules >= card->energy_j)
        values[GPU_POWER_W] = (joules - card->energy_j) / clock_seconds(now_ns - card->energy_ns);
    card->energy_j = joules;
    card->energy_ns = now_ns;
}

static void intel_read(struct drm_card *card, double *values)
{
    double limit = sysroot_number(card->hwmon.text, "power1_max", 1e6);
    struct gpu_process sum;

    drm_clients_refresh(&card->clients);
    drm_clients_search_host(&card->clients);
    drm_clients_sum(&card->clients, 0, &sum);
    values[GPU_UTILIZATION_PCT] = sum.utilization_pct;
    values[GPU_MEMORY_USED_BYTES] = sum.memory_bytes;

    read_energy(card, values);
    values[GPU_POWER_LIMIT_W] = limit > 0 ? limit : NAN; /* zero switches the limit off */
    values[GPU_TEMPERATURE_C] = sysroot_number(card->hwmon.text, card->temperature_file, 1e3);
    values[GPU_CLOCK_MHZ] = strcmp(card->driver, "xe") == 0
                                ? sysroot_number(card->device.text, "tile0/gt0/freq0/act_freq", 1)
                                : sysroot_number(card->folder.text, "gt_act_freq_mhz", 1);
}

const struct drm_vendor intel_vendor = {"Intel", {"i915", "xe"}, intel_prepare, intel_read};
