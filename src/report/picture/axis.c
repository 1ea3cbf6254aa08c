/* The time axis, and round numbers for the others. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "report/picture/scene.h"

#define MOST_TICKS 9
#define NS_PER_MINUTE (60 * NS_PER_S)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

/* The least of 1, 2, 5, 10, 20 and so on that is at least `value`. */
static int64_t decimal_step(int64_t value)
{
    int64_t power = 1;

    while (5 * power < value)
        power *= 10;
    return power >= value ? power : 2 * power >= value ? 2 * power : 5 * power;
}

static int64_t tick_step(const struct scene *scene)
{
    static const int64_t seconds[] = {15,   30,   60,   120,   300,   600,  900,
                                      1800, 3600, 7200, 10800, 21600, 43200};
    int64_t least = (scene->end_ns - scene->start_ns - 1) / MOST_TICKS + 1;

    if (least <= 10 * NS_PER_S)
        return decimal_step(least);
    for (size_t i = 0; i < COUNT_OF(seconds); i++)
        if (least <= seconds[i] * NS_PER_S)
            return seconds[i] * NS_PER_S;
    return decimal_step((least - 1) / NS_PER_DAY + 1) * NS_PER_DAY;
}

static int64_t first_tick(const struct scene *scene, int64_t step_ns)
{
    int64_t tick_ns = scene->start_ns / step_ns * step_ns;

    return tick_ns < scene->start_ns ? tick_ns + step_ns : tick_ns;
}

struct time_unit {
    int64_t ns;
    const char *name;
};

static void append_tick(struct buffer *out, int64_t time_ns, int64_t step_ns, int64_t last_ns)
{
    static const struct time_unit large[] = {
        {NS_PER_DAY, "d"}, {NS_PER_HOUR, "h"}, {NS_PER_MINUTE, "m"}, {NS_PER_S, "s"}};
    static const struct time_unit small[] = {
        {NS_PER_S, "s"}, {NS_PER_MS, "ms"}, {NS_PER_US, "µs"}, {1, "ns"}};

    if (time_ns > 0 && step_ns >= NS_PER_S && last_ns > 3 * NS_PER_MINUTE) {
        for (size_t i = 0; i < COUNT_OF(large); time_ns %= large[i++].ns)
            if (time_ns >= large[i].ns)
                buffer_printf(out, "%s%" PRId64 "%s", out->size ? " " : "", time_ns / large[i].ns,
                              large[i].name);
        return;
    }
    const struct time_unit *unit = small;
    int decimals = 0;
    while (unit->ns > MAX(last_ns, 1))
        unit++;
    for (int64_t place = unit->ns; place > step_ns; place /= 10)
        decimals++;
    buffer_printf(out, "%.*f %s", time_ns ? decimals : 0, (double)time_ns / (double)unit->ns,
                  unit->name);
}

double axis_draw(struct scene *scene, double y)
{
    struct pen pen = {10.5, COLOUR_MUTED, .align = ALIGN_CENTRE};
    int64_t step_ns = tick_step(scene);
    double free_from = 0;

    if (scene->subject->panels.untimed) {
        canvas_text(&scene->canvas, scene->plot_x + PLOT_COLUMNS / 2.0, y + 9, pen,
                    "readings in their order: the source has no times");
        return y + 18;
    }
    for (int64_t ns = first_tick(scene, step_ns); ns <= scene->end_ns; ns += step_ns) {
        append_tick(scene_text(scene), ns, step_ns, scene->end_ns);
        const char *label = buffer_text(&scene->text);
        double x = scene_x(scene, ns), half = canvas_measure(&scene->canvas, pen, label) / 2;
        if (x - half < free_from)
            continue;
        canvas_text(&scene->canvas, x, y + 9, pen, label);
        free_from = x + half + 8;
    }
    return y + 18;
}

void axis_draw_grid(struct scene *scene, double top, double bottom)
{
    int64_t step_ns = tick_step(scene);

    if (scene->subject->panels.untimed)
        return;
    for (int64_t ns = first_tick(scene, step_ns); ns <= scene->end_ns; ns += step_ns)
        canvas_fill(&scene->canvas, (struct box){floor(scene_x(scene, ns)), top, 1, bottom - top},
                    COLOUR_GRID);
}

double axis_ceiling(double value, enum unit unit)
{
    static const double steps[] = {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10};
    double scale = unit == UNIT_BYTES && value > 1 ? exp2(10 * floor(log2(value) / 10)) : 1;
    double power = pow(10, floor(log10(value / scale))), ceiling = value;

    for (size_t i = COUNT_OF(steps); i-- > 0 && steps[i] * power * scale >= value;)
        ceiling = steps[i] * power * scale;
    if (unit == UNIT_BYTES && ceiling >= 1000 * scale)
        return 1024 * scale;
    return !isfinite(ceiling) ? value : unit == UNIT_COUNT ? ceil(ceiling) : ceiling;
}

struct quantity axis_quantity(double value, const struct panel *panel)
{
    static const char *const suffixes[UNIT_CODE + 1] = {
        [UNIT_PERCENT] = "%", [UNIT_CORES] = " cores", [UNIT_WATTS] = " W",
        [UNIT_JOULES] = " J", [UNIT_CELSIUS] = " °C",  [UNIT_MEGAHERTZ] = " MHz"};
    struct quantity number = units_number(value), result;
    const char *suffix = suffixes[panel->unit] ? suffixes[panel->unit] : "";

    if (panel->unit == UNIT_BYTES && fabs(value) < 0x1p70)
        number = units_bytes(value);
    else if (panel->unit == UNIT_NANOSECONDS && known(known_from_double(value)))
        number = units_duration(known_from_double(value));
    else if (panel->unit == UNIT_CORES && value == 1)
        suffix = " core";
    snprintf(result.text, sizeof(result.text), "%s%s%s", number.text, suffix,
             panel->per_second ? "/s" : "");
    return result;
}
