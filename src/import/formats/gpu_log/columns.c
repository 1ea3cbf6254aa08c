#include "import/formats/gpu_log/columns.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

enum {
    LONGEST_HEADING = 64,
    LAST_RANK = 1000,
};

/*
 * Headings in lower case, with only their letters and digits, and without a unit or a leading
 * "gpu". Each field's best come first.
 */
static const struct {
    enum gpu_field field;
    const char *names;
} headings[] = {
    {FIELD_UTILIZATION, " utilizationgpu utilization utilisation util utilgpu usage load sm smutil "
                        "smutilization busy use gfxactivity gfxusage "},
    {FIELD_MEMORY_USED,
     " memoryused memused usedmemory usedgpumemory usedmem fb fbused memoryusage memusage "
     "vramused usedvram vram memory mem "},
    {FIELD_MEMORY_ACTIVITY, " utilizationmemory memoryutilization memutilization memoryutil "
                            "memutil utilmem utilmemory umcactivity "},
    {FIELD_MEMORY_TOTAL, " memorytotal memtotal totalmemory totalmem vramtotal totalvram "},
    {FIELD_MEMORY_FREE, " memoryfree memfree freememory freemem vramfree freevram "},
    {FIELD_POWER,
     " powerdraw socketpower currentsocketpower averagesocketpower currentpower power pwr "
     "powerusage powerdrawaverage powerdrawinstant "},
    {FIELD_POWER_LIMIT, " enforcedpowerlimit powerlimit powercap "},
    {FIELD_ENERGY, " totalenergyconsumption "},
    {FIELD_TEMPERATURE,
     " temperaturegpu hotspot hotspottemperature temperature temp tempgpu gtemp "},
    {FIELD_MEMORY_TEMPERATURE, " temperaturememory memorytemperature mtemp "},
    {FIELD_CLOCK, " clockscurrentsm clockssm smclock clocksm pclk clockscurrentgraphics clocksgr "
                  "clocksgraphics graphicsclock gfx0clk gfxclk gfxclock clock "},
    {FIELD_MEMORY_CLOCK,
     " clockscurrentmemory clocksmem clocksmemory memclock memoryclock mclk mem0clk "},
    {FIELD_FAN, " fanspeed fan "},
    {FIELD_PSTATE, " pstate performancestate "},
    {FIELD_THROTTLE, " clockseventreasonsactive clocksthrottlereasonsactive "},
    {FIELD_ENCODER, " utilizationencoder enc encoder "},
    {FIELD_DECODER, " utilizationdecoder dec decoder "},
    {FIELD_ALLOCATED, " allocated memoryallocated "},
    {FIELD_RESERVED, " reserved "},
    {FIELD_INDEX, " index idx gpu id gpunumber device deviceid deviceindex "},
    {FIELD_UUID, " uuid "},
    {FIELD_BUS, " pcibusid busid pcibus "},
    {FIELD_HOST, " hostname host node "},
    {FIELD_NAME, " name devicename "},
    {FIELD_DRIVER, " driverversion "},
    {FIELD_TIME, " timestamp datetime time ts unixtime epochtime timestamputc timeutc walltime "},
    {FIELD_DATE, " date "},
    {FIELD_ELAPSED, " elapsed elapsedtime timeelapsed seconds sec t "},
    {FIELD_PID, " pid "},
    {FIELD_PROGRAM, " processname command "},
};

/* These come before the others. The unit is that of a bare number, where it is not the usual one.
 */
static const struct {
    enum dialect dialect;
    enum gpu_field field;
    const char *names, *unit;
} dialect_headings[] = {
    {DIALECT_MONITOR, FIELD_MEMORY_ACTIVITY, " mem "},
    {DIALECT_AMD_METRIC, FIELD_MEMORY_TEMPERATURE, " mem "},
    {DIALECT_AMD_METRIC, FIELD_MEMORY_ACTIVITY, " memusage "},
    {DIALECT_AMD_METRIC, FIELD_TEMPERATURE, " edge "},
    {DIALECT_AMD_METRIC, FIELD_FAN, " usage "},
    {DIALECT_AMD_METRIC, FIELD_ENERGY, " totalenergyconsumption ", "j"},
    {DIALECT_AMD_MONITOR, FIELD_UTILIZATION, " gfx "},
    {DIALECT_AMD_MONITOR, FIELD_MEMORY_ACTIVITY, " mem "},
    {DIALECT_AMD_MONITOR, FIELD_POWER_LIMIT, " maxpower "},
    {DIALECT_AMD_MONITOR, FIELD_IGNORED, " vrampercent "},
    {DIALECT_AMD_PROCESS, FIELD_MEMORY_USED, " vrammem ", "b"},
    {DIALECT_AMD_PROCESS, FIELD_PROGRAM, " name "},
    {DIALECT_AMD_PROCESS, FIELD_IGNORED, " memusage enc "},
    {DIALECT_PROCESSES, FIELD_PROGRAM, " name "},
};

enum dimension {
    DIMENSION_NONE,
    DIMENSION_SHARE,
    DIMENSION_BYTES,
    DIMENSION_POWER,
    DIMENSION_ENERGY,
    DIMENSION_TEMPERATURE,
    DIMENSION_FREQUENCY,
    DIMENSION_TIME,
};

/* Each dimension's first is what a bare number is in. GPU tools say MB and mean MiB. */
static const struct unit_name {
    const char *name;
    enum dimension dimension;
    double scale;
} units[] = {
    {"%", DIMENSION_SHARE, 1},
    {"pct", DIMENSION_SHARE, 1},
    {"percent", DIMENSION_SHARE, 1},
    {"percentage", DIMENSION_SHARE, 1},
    {"mib", DIMENSION_BYTES, MIB},
    {"mb", DIMENSION_BYTES, MIB},
    {"gib", DIMENSION_BYTES, GIB},
    {"gb", DIMENSION_BYTES, GIB},
    {"kib", DIMENSION_BYTES, KIB},
    {"kb", DIMENSION_BYTES, KIB},
    {"bytes", DIMENSION_BYTES, 1},
    {"b", DIMENSION_BYTES, 1},
    {"w", DIMENSION_POWER, 1},
    {"watts", DIMENSION_POWER, 1},
    {"watt", DIMENSION_POWER, 1},
    {"mw", DIMENSION_POWER, 1e-3},
    {"mj", DIMENSION_ENERGY, 1e-3},
    {"j", DIMENSION_ENERGY, 1},
    {"c", DIMENSION_TEMPERATURE, 1},
    {"celsius", DIMENSION_TEMPERATURE, 1},
    {"\302\260c", DIMENSION_TEMPERATURE, 1},
    {"\260c", DIMENSION_TEMPERATURE, 1},
    {"mhz", DIMENSION_FREQUENCY, 1},
    {"ghz", DIMENSION_FREQUENCY, 1e3},
    {"s", DIMENSION_TIME, 1},
    {"sec", DIMENSION_TIME, 1},
    {"secs", DIMENSION_TIME, 1},
    {"seconds", DIMENSION_TIME, 1},
    {"ms", DIMENSION_TIME, 1e-3},
    {"us", DIMENSION_TIME, 1e-6},
    {"ns", DIMENSION_TIME, 1e-9},
    {"min", DIMENSION_TIME, 60},
    {"utc", DIMENSION_TIME, 1},
};

static enum dimension dimension_of(enum gpu_field field)
{
    static const enum dimension dimensions[FIELD_COUNT] = {
        [FIELD_UTILIZATION] = DIMENSION_SHARE,
        [FIELD_MEMORY_ACTIVITY] = DIMENSION_SHARE,
        [FIELD_FAN] = DIMENSION_SHARE,
        [FIELD_ENCODER] = DIMENSION_SHARE,
        [FIELD_DECODER] = DIMENSION_SHARE,
        [FIELD_MEMORY_USED] = DIMENSION_BYTES,
        [FIELD_MEMORY_FREE] = DIMENSION_BYTES,
        [FIELD_MEMORY_TOTAL] = DIMENSION_BYTES,
        [FIELD_ALLOCATED] = DIMENSION_BYTES,
        [FIELD_RESERVED] = DIMENSION_BYTES,
        [FIELD_POWER] = DIMENSION_POWER,
        [FIELD_POWER_LIMIT] = DIMENSION_POWER,
        [FIELD_ENERGY] = DIMENSION_ENERGY,
        [FIELD_TEMPERATURE] = DIMENSION_TEMPERATURE,
        [FIELD_MEMORY_TEMPERATURE] = DIMENSION_TEMPERATURE,
        [FIELD_CLOCK] = DIMENSION_FREQUENCY,
        [FIELD_MEMORY_CLOCK] = DIMENSION_FREQUENCY,
        [FIELD_TIME] = DIMENSION_TIME,
        [FIELD_ELAPSED] = DIMENSION_TIME,
    };

    return dimensions[field];
}

double column_scale(enum gpu_field field, const char *unit)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].dimension == dimension_of(field) &&
            (!*unit || strcasecmp(unit, units[i].name) == 0))
            return units[i].scale;
    return *unit ? NAN : 1;
}

static struct column find_column(const char *name, size_t size, const char *unit,
                                 enum dialect dialect)
{
    char word[LONGEST_HEADING + 3] = " ";

    memcpy(word + 1, name, size);
    word[size + 1] = ' ';
    for (size_t i = 0; size > 0 && i < COUNT_OF(dialect_headings); i++) {
        enum gpu_field field = dialect_headings[i].field;
        const char *usual = dialect_headings[i].unit;

        if (dialect_headings[i].dialect != dialect || !strstr(dialect_headings[i].names, word))
            continue;
        double scale =
            field == FIELD_IGNORED ? NAN : column_scale(field, *unit || !usual ? unit : usual);

        return (struct column){isnan(scale) ? FIELD_IGNORED : field, scale, LAST_RANK};
    }
    for (size_t i = 0; size > 0 && i < COUNT_OF(headings); i++) {
        const char *found = strstr(headings[i].names, word);
        double scale = found ? column_scale(headings[i].field, unit) : NAN;

        if (!isnan(scale))
            return (struct column){headings[i].field, scale, (int)(found - headings[i].names)};
    }
    if (strcmp(word, " gpu ") == 0 && *unit && !isnan(column_scale(FIELD_UTILIZATION, unit)))
        return (struct column){FIELD_UTILIZATION, 1};
    return (struct column){FIELD_IGNORED};
}

static struct column find_prefixed(const char *name, size_t size, const char *unit,
                                   enum dialect dialect)
{
    struct column column = find_column(name, size, unit, dialect);

    if (column.field != FIELD_IGNORED || size <= 3 || !text_starts_with(name, "gpu"))
        return column;
    /* Among processes, "name" is the program's, but "gpu_name" is not. */
    column = find_column(name + 3, size - 3, unit, DIALECT_NONE);
    column.rank -= LAST_RANK; /* "gpu_util" is the GPU's where "util" may be anything's */
    return column;
}

/* The unit is in brackets, or is the last word of the name, as in "mem_used_mb". */
static struct column read_heading(const char *heading, enum dialect dialect)
{
    char name[LONGEST_HEADING + 1] = "", unit[LONGEST_HEADING + 1] = "";
    size_t size = 0, name_end = strcspn(heading, "[(%");

    if (strlen(heading) > LONGEST_HEADING)
        return (struct column){FIELD_IGNORED};
    for (size_t i = 0; i < name_end; i++)
        if (isalnum((unsigned char)heading[i]))
            name[size++] = (char)tolower((unsigned char)heading[i]);
    for (const char *at = heading + name_end; *at && *at != ']' && *at != ')'; at++)
        if (!strchr("[( ", *at))
            unit[strlen(unit)] = *at;

    struct column column = find_prefixed(name, size, unit, dialect);
    for (size_t i = 0; column.field == FIELD_IGNORED && !*unit && i < COUNT_OF(units); i++)
        if (text_ends_with(name, units[i].name))
            column = find_prefixed(name, size - strlen(units[i].name), units[i].name, dialect);
    column.has_odd_unit = column.field == FIELD_IGNORED && *unit &&
                          find_prefixed(name, size, "", dialect).field < FIELD_READING_COUNT;
    bool is_nvidia_name = dialect == DIALECT_MONITOR || strchr(heading, '.');
    column.is_whole = is_nvidia_name && column.field != FIELD_IGNORED &&
                      (column.scale == MIB || dimension_of(column.field) == DIMENSION_FREQUENCY);
    return column;
}

/* `names` has a blank before and after each. */
static bool has_any(const struct cells *cells, const char *names)
{
    ARRAY_EACH(cell, &cells->texts) {
        char word[LONGEST_HEADING + 3];

        snprintf(word, sizeof(word), " %s ", *cell);
        if (**cell && strcasestr(names, word))
            return true;
    }
    return false;
}

static enum dialect dialect_of(const struct cells *cells)
{
    if (has_any(cells, " gpu ") && has_any(cells, " sm pwr fb mclk "))
        return DIALECT_MONITOR;
    if (has_any(cells, " gfx_activity gfx_usage socket_power hotspot used_vram gfx_0_clk "))
        return DIALECT_AMD_METRIC;
    if (has_any(cells, " pid "))
        return has_any(cells, " vram_mem ") ? DIALECT_AMD_PROCESS : DIALECT_PROCESSES;
    if (has_any(cells, " gfx xcp hotspot_temperature gfx_clk gfx_clock "))
        return DIALECT_AMD_MONITOR;
    return DIALECT_NONE;
}

static void read_cells(struct header *header, const struct cells *cells)
{
    size_t chosen[FIELD_COUNT] = {0}; /* each field's column, from 1 */

    header->dialect = dialect_of(cells);
    header->is_about_gpus =
        header->dialect == DIALECT_AMD_METRIC && has_any(cells, " gfx_activity used_vram ");
    ARRAY_EACH(cell, &cells->texts) {
        struct column column = read_heading(*cell, header->dialect);
        size_t *rival = column.field == FIELD_IGNORED ? NULL : &chosen[column.field];

        header->is_about_gpus |=
            rival && (strcasestr(*cell, "gpu") ||
                      (column.field < FIELD_READING_COUNT && strchr(*cell, '.')));
        if (rival && *rival && header->columns.items[*rival - 1].rank <= column.rank) {
            column.field = FIELD_IGNORED;
        } else if (rival) {
            if (*rival)
                header->columns.items[*rival - 1].field = FIELD_IGNORED;
            *rival = header->columns.count + 1;
        }
        if (!ARRAY_PUSH(&header->columns, column))
            return;
    }
    for (int field = 0; field < FIELD_COUNT; field++) {
        header->known_count += chosen[field] != 0;
        header->reading_count += chosen[field] != 0 && field < FIELD_READING_COUNT;
    }
    header->lists_processes = chosen[FIELD_PID] && !chosen[FIELD_POWER] &&
                              (header->dialect == DIALECT_MONITOR || !chosen[FIELD_UTILIZATION]);
    header->has_time = chosen[FIELD_TIME] || chosen[FIELD_DATE] || chosen[FIELD_ELAPSED];
}

bool header_read_units(struct header *header, struct cells *cells, const char *line)
{
    bool found = false;

    if (header->columns.count == 0 || strpbrk(line, "0123456789") ||
        !cells_split(cells, line, header->separator))
        return false;
    for (size_t i = 0; i < MIN(cells->texts.count, header->columns.count); i++) {
        struct column *column = &header->columns.items[i];
        char *unit = cells->texts.items[i] + strspn(cells->texts.items[i], "[(");

        unit[strcspn(unit, "])")] = '\0';
        if (column->field != FIELD_IGNORED && *unit && !isnan(column_scale(column->field, unit))) {
            column->scale = column_scale(column->field, unit);
            found = true;
        }
    }
    return found;
}

void header_read(struct header *header, struct cells *cells, const char *line)
{
    static const char *const separators[] = {",", ";", "\t", "|", " "};

    ARRAY_FREE(&header->columns);
    *header = (struct header){.separator = ","};
    line += strspn(line, " ");
    line += *line == '#';
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        struct header trial = {.separator = separators[i]};

        if ((i == 0 || strchr(line, *trial.separator)) && cells_split(cells, line, trial.separator))
            read_cells(&trial, cells);
        /* Blanks also separate the words of a title, so there most must be headings. */
        bool plausible = *trial.separator != ' ' || trial.dialect == DIALECT_MONITOR ||
                         (header->known_count < 2 && trial.known_count >= 3 &&
                          2 * trial.known_count > trial.columns.count);
        if (plausible && trial.known_count > header->known_count) {
            ARRAY_FREE(&header->columns);
            *header = trial;
        } else {
            ARRAY_FREE(&trial.columns);
        }
    }
}
