#include "record/gpu/csv.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define MISSING "[N/A]"

/* The columns after the driver's version. */
static const struct column {
    const char *heading;
    const char *format;
    enum gpu_value value;
    bool in_mib;
} columns[] = {
    {"pstate", "P%.0f", GPU_PSTATE},
    {"temperature_gpu", "%.0f", GPU_TEMPERATURE_C},
    {"utilization_gpu", "%.0f", GPU_UTILIZATION_PCT},
    {"utilization_memory", "%.0f", GPU_MEMORY_ACTIVITY_PCT},
    {"memory_total_mib", "%.0f", GPU_MEMORY_TOTAL_BYTES, true},
    {"memory_used_mib", "%.0f", GPU_MEMORY_USED_BYTES, true},
    {"memory_free_mib", "%.0f", GPU_MEMORY_FREE_BYTES, true},
    {"power_draw_w", "%.2f", GPU_POWER_W},
    {"power_limit_w", "%.2f", GPU_POWER_SET_LIMIT_W},
    {"clocks_sm_mhz", "%.0f", GPU_CLOCK_MHZ},
    {"clocks_memory_mhz", "%.0f", GPU_MEMORY_CLOCK_MHZ},
    {"fan_speed_pct", "%.0f", GPU_FAN_PCT},
    {"performance_state", "P%.0f", GPU_PSTATE},
};

void gpu_csv_append_header(struct buffer *out)
{
    buffer_puts(out, "timestamp,elapsed_s,gpu_index,gpu_name,pci_bus,driver_version");
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        buffer_printf(out, ",%s", columns[i].heading);
    buffer_putc(out, '\n');
}

/* Readers of this format split at commas, so a cell is never quoted: such bytes become blanks. */
static void append_text(struct buffer *out, const char *text)
{
    text += strspn(text, "=+-@ ,\""); /* a spreadsheet would take it for a formula */
    buffer_putc(out, ',');
    size_t start = out->size;
    text_append_plain(out, *text ? text : MISSING);
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == ',' || out->data[i] == '"')
            out->data[i] = ' ';
}

void gpu_csv_append_row(struct buffer *out, const struct gpu_csv_tick *tick, const struct gpu *gpu,
                        const struct gpu_reading *reading)
{
    double seconds = clock_seconds(tick->elapsed_ns);
    char timestamp[32] = MISSING;
    struct tm parts;

    if (gmtime_r(&tick->wall_clock, &parts))
        strftime(timestamp, sizeof(timestamp), "%Y-%m-%dT%H:%M:%SZ", &parts);
    buffer_printf(out, "%s,%.*f,%d", timestamp, tick->decimals, seconds, gpu->index);
    append_text(out, gpu->identity.name);
    append_text(out, gpu->identity.bus);
    append_text(out, gpu->identity.driver);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        double value = reading->values[columns[i].value];

        buffer_putc(out, ',');
        if (isnan(value))
            buffer_puts(out, MISSING);
        else /* nvidia-smi rounds memory up */
            buffer_printf(out, columns[i].format, columns[i].in_mib ? ceil(value / MIB) : value);
    }
    buffer_putc(out, '\n');
}
