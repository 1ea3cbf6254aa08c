#include "record/gpu/csv.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define MISSING "[N/A]"

/* The columns after the driver's version. */
static const struct column {
    const char *heading;
    enum gpu_value value;
    const char *format;
    bool in_mib;
} columns[] = {
    {"pstate", GPU_PSTATE, "P%.0f"},
    {"temperature_gpu", GPU_TEMPERATURE_C, "%.0f"},
    {"utilization_gpu", GPU_UTILIZATION_PCT, "%.0f"},
    {"utilization_memory", GPU_MEMORY_ACTIVITY_PCT, "%.0f"},
    {"memory_total_mib", GPU_MEMORY_TOTAL_BYTES, "%.0f", true},
    {"memory_used_mib", GPU_MEMORY_USED_BYTES, "%.0f", true},
    {"memory_free_mib", GPU_MEMORY_FREE_BYTES, "%.0f", true},
    {"power_draw_w", GPU_POWER_W, "%.2f"},
    {"power_limit_w", GPU_POWER_LIMIT_W, "%.2f"},
    {"clocks_sm_mhz", GPU_CLOCK_MHZ, "%.0f"},
    {"clocks_memory_mhz", GPU_MEMORY_CLOCK_MHZ, "%.0f"},
    {"fan_speed_pct", GPU_FAN_PCT, "%.0f"},
    {"performance_state", GPU_PSTATE, "P%.0f"},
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
