#include "import/formats/cargo/units.h"

#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "import/text/json_fields.h"
#include "import/text/numbers.h"

#define LONGEST_BUILD_NS (NS_PER_S * 86400 * 7)

enum field {
    UNIT = 1,
    NAME,
    VERSION,
    TARGET,
    MODE,
    NUMBER,
    START,
    DURATION,
    UNBLOCKED,
    UNBLOCKED_EARLY,
    UNLOCKED,
    UNLOCKED_EARLY,
    FIELD_COUNT
};

/* A library releases its dependents early, once its metadata is written. */
static const char *const paths[FIELD_COUNT] = {
    [UNIT] = "[]",
    [NAME] = "[].name",
    [VERSION] = "[].version",
    [TARGET] = "[].target",
    [MODE] = "[].mode",
    [NUMBER] = "[].i",
    [START] = "[].start",
    [DURATION] = "[].duration",
    [UNBLOCKED] = "[].unblocked_units[]",
    [UNBLOCKED_EARLY] = "[].unblocked_rmeta_units[]",
    [UNLOCKED] = "[].unlocked_units[]",
    [UNLOCKED_EARLY] = "[].unlocked_rmeta_units[]",
};

struct cargo_unit {
    const char *name, *version, *target, *mode;
    int64_t number, start_ns, duration_ns;
    uint32_t task;
};

struct cargo_release {
    size_t by;      /* an index */
    int64_t number; /* of the unit that could then start */
};

struct reader {
    struct cargo_units *units;
    struct cargo_unit unit;
    size_t first_release; /* of that unit */
    struct import_job *job;
    struct error *err;
};

static bool add_unit(struct reader *reader)
{
    const struct cargo_unit *unit = &reader->unit;

    if (*unit->name && unit->start_ns >= 0 && unit->duration_ns >= 0 &&
        unit->start_ns + unit->duration_ns <= LONGEST_BUILD_NS)
        return ARRAY_PUSH(&reader->units->all, *unit);
    reader->units->impossible_count++;
    reader->units->releases.count = reader->first_release;
    return true;
}

static int on_field(void *context, int field, enum json_token token, struct json_text text)
{
    struct reader *reader = context;
    struct cargo_units *units = reader->units;
    struct cargo_unit *unit = &reader->unit;
    const char **texts[] = {&unit->name, &unit->version, &unit->target, &unit->mode};
    int64_t *numbers[] = {&unit->number, &unit->start_ns, &unit->duration_ns};
    bool fine = true;

    if (field == UNIT && token == JSON_END) {
        fine = add_unit(reader);
    } else if (field == UNIT) {
        *unit = (struct cargo_unit){"", "", "", "", UNKNOWN, UNKNOWN, UNKNOWN, NO_ID};
        reader->first_release = units->releases.count;
    } else if (field <= MODE) {
        fine = (*texts[field - NAME] = pool_add(&units->texts, text.bytes, text.size)) != NULL;
    } else if (field <= DURATION) {
        number_parse_fixed(text.bytes, text.size, field == NUMBER ? 0 : 9, numbers[field - NUMBER]);
    } else {
        fine = ARRAY_PUSH(
            &units->releases,
            (struct cargo_release){units->all.count, known_from_double(json_number(token, text))});
    }
    return fine ? job_count(reader->job, field == UNIT || field > DURATION, reader->err)
                : error_no_memory(reader->err);
}

int cargo_read_units(struct input *in, struct cargo_units *units, struct error *err)
{
    struct reader reader = {.units = units, .job = in->job, .err = err};
    int rc =
        json_read_fields(in, &(struct json_fields){paths, FIELD_COUNT, on_field, &reader}, err);

    if (units->impossible_count > 0)
        job_warn(in->job, "Left out %s of the units in %s, whose times are missing or impossible.",
                 units_count(units->impossible_count).text, in->name);
    return rc;
}

/* Versions of cargo spell a build script in three ways. */
static const char *kind_of(const struct cargo_unit *unit)
{
    if (strcmp(unit->mode, "run-custom-build") == 0)
        return "build script (run)";
    if (strstr(unit->target, "build script") || strstr(unit->target, "build-script") ||
        strstr(unit->target, "custom-build"))
        return "build script";
    return NULL;
}

static void write_unit(struct cargo_unit *unit, uint32_t host, struct buffer *name,
                       struct run_writer *out)
{
    struct task task = task_blank(TASK_BUILD_STEP);
    const char *kind = kind_of(unit),
               *target = kind ? kind : unit->target + strspn(unit->target, " ");

    buffer_clear(name);
    buffer_printf(name, "%s v%s%s%s", unit->name, unit->version, *target ? " " : "", target);
    task.name = buffer_text(name);
    task.group = unit->name;
    task.category = kind ? kind : "compile";
    task.track = host;
    task.start_ns = unit->start_ns;
    task.end_ns = unit->start_ns + unit->duration_ns;
    task.flags = TASK_FINISHED;
    unit->task = writer_add_task(out, &task);
}

int cargo_write_units(struct cargo_units *units, uint32_t host, struct outcome *outcome,
                      struct run_writer *out, struct error *err)
{
    struct map task_by_number = {0};
    struct buffer name = {0};
    bool fine = true;

    ARRAY_EACH(unit, &units->all) {
        /* Newer versions list the units that were up to date, with no times. */
        if (unit->start_ns == 0 && unit->duration_ns == 0)
            continue;
        write_unit(unit, host, &name, out);
        fine &= map_put(&task_by_number, (uint64_t)unit->number, unit->task);
        outcome->start_ns = MIN(known_or(outcome->start_ns, INT64_MAX), unit->start_ns);
        outcome->end_ns = MAX(outcome->end_ns, unit->start_ns + unit->duration_ns);
    }
    ARRAY_EACH(release, &units->releases)
        if (release->by < units->all.count && known(release->number))
            writer_edge(out, (struct edge){units->all.items[release->by].task,
                                           (uint32_t)map_get(&task_by_number,
                                                             (uint64_t)release->number, NO_ID)});
    if (!known(outcome->start_ns)) {
        outcome->start_ns = outcome->end_ns = 0;
        writer_warn(out, "cargo finished no work in this build.");
    }
    fine &= !name.failed;
    buffer_free(&name);
    map_free(&task_by_number);
    return fine ? 0 : error_no_memory(err);
}

void cargo_units_free(struct cargo_units *units)
{
    ARRAY_FREE(&units->all);
    ARRAY_FREE(&units->releases);
    pool_free(&units->texts);
}
