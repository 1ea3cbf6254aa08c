/* A task's file: "Key: value" lines, for one run of the task or more. */
#include <string.h>
#include <strings.h>

#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"
#include "import/formats/buildstats/build.h"
#include "import/text/numbers.h"

enum field {
    FIELD_STARTED,
    FIELD_ENDED,
    FIELD_ELAPSED,
    FIELD_RUSAGE_CPU,
    FIELD_TICKS_CPU,
    FIELD_PEAK_KIB,
    FIELD_READ,
    FIELD_WRITTEN,
    FIELD_COUNT,
};

/* `decimals` scales a value to the field's unit. Keys with one field add up, but for the peak. */
static const struct {
    const char *key;
    enum field field;
    int decimals;
} keys[] = {
    {"Started", FIELD_STARTED, 9},
    {"Ended", FIELD_ENDED, 9},
    {"Elapsed time", FIELD_ELAPSED, 9},
    {"rusage ru_utime", FIELD_RUSAGE_CPU, 9},
    {"rusage ru_stime", FIELD_RUSAGE_CPU, 9},
    {"Child rusage ru_utime", FIELD_RUSAGE_CPU, 9},
    {"Child rusage ru_stime", FIELD_RUSAGE_CPU, 9},
    {"utime", FIELD_TICKS_CPU, 7},
    {"stime", FIELD_TICKS_CPU, 7},
    {"cutime", FIELD_TICKS_CPU, 7},
    {"cstime", FIELD_TICKS_CPU, 7},
    {"rusage ru_maxrss", FIELD_PEAK_KIB, 0},
    {"Child rusage ru_maxrss", FIELD_PEAK_KIB, 0},
    {"IO read_bytes", FIELD_READ, 0},
    {"IO write_bytes", FIELD_WRITTEN, 0},
};

struct task_file {
    struct build *build;
    struct line_reader lines;
    const char *recipe, *name;
    int64_t fields[FIELD_COUNT];
    bool failed, has_status;
};

static void clear_record(struct task_file *file)
{
    for (int i = 0; i < FIELD_COUNT; i++)
        file->fields[i] = UNKNOWN;
    file->failed = file->has_status = false;
}

static int add_task(struct task_file *file, struct error *err)
{
    const int64_t *field = file->fields;
    struct task task = task_blank(TASK_BUILD_STEP);
    struct buffer name = {0};

    task.start_ns = field[FIELD_STARTED];
    task.end_ns = field[FIELD_ENDED];
    if (!known(task.start_ns) && !known(task.end_ns))
        return 0;
    if (!known(task.start_ns))
        task.start_ns = task.end_ns - known_or(field[FIELD_ELAPSED], 0);
    if (!known(task.end_ns) && known(field[FIELD_ELAPSED]))
        task.end_ns = task.start_ns + field[FIELD_ELAPSED];
    if (!build_times_are_possible(&task, field[FIELD_ELAPSED])) {
        file->build->impossible_count++;
        clear_record(file);
        return 0;
    }
    task.flags = TASK_HAS_CHILDREN_TOTALS | (known(task.end_ns) ? TASK_FINISHED : 0) |
                 (file->failed ? TASK_FAILED : 0);
    task.cpu_ns = known_or(field[FIELD_RUSAGE_CPU], field[FIELD_TICKS_CPU]);
    task.read_bytes = field[FIELD_READ];
    task.write_bytes = field[FIELD_WRITTEN];
    number_scale(field[FIELD_PEAK_KIB], KIB, &task.peak_rss_bytes);
    task.group = file->recipe;
    task.category = file->name;

    buffer_printf(&name, "%s:%s", file->recipe, file->name);
    task.name = name.failed ? NULL : pool_add(&file->build->texts, name.data, name.size);
    buffer_free(&name);
    clear_record(file);
    if (!task.name || !ARRAY_PUSH(&file->build->tasks, task))
        return error_no_memory(err);
    return job_count(file->lines.in->job, 1, err);
}

static void read_number(struct task_file *file, size_t key, const char *text)
{
    enum field which = keys[key].field;
    int64_t *field = &file->fields[which];
    size_t size = strcspn(text, " \t");
    const char *point = memchr(text, '.', size);
    int64_t value;

    /* The times have two decimals, so one with fewer at the very end has lost some digits. */
    if (!number_parse_fixed(text, size, keys[key].decimals, &value) || value < 0 ||
        (!file->lines.terminated && (which > FIELD_ENDED || !point || strlen(point) < 3)))
        lines_skip(&file->lines, "a number");
    else if (which == FIELD_RUSAGE_CPU || which == FIELD_TICKS_CPU)
        *field = known_sum(*field, value);
    else
        *field = MAX(*field, value);
}

/* "RECIPE: do_task", which stays right when the file has been renamed. */
static bool read_names(struct task_file *file, const char *text)
{
    const char *name = strstr(text, ": do_");

    if (!name || !file->lines.terminated)
        return true;
    file->recipe = pool_add(&file->build->texts, text, (size_t)(name - text));
    file->name = pool_add(&file->build->texts, name + 2, strcspn(name + 2, ": "));
    return file->recipe && file->name;
}

static int read_line(struct task_file *file, struct error *err)
{
    const char *text = file->lines.text, *value;

    if (build_value_of(text, "Event"))
        return add_task(file, err);
    if ((value = build_value_of(text, "Status"))) {
        file->failed = strcasecmp(value, "FAILED") == 0;
        file->has_status = true;
        return 0;
    }
    for (size_t key = 0; key < COUNT_OF(keys); key++) {
        if ((value = build_value_of(text, keys[key].key))) {
            read_number(file, key, value);
            return 0;
        }
    }
    if (*text && (!strchr(text, ':') || !file->lines.terminated))
        lines_skip(&file->lines, "a key, a colon and a value");
    return read_names(file, text) ? 0 : error_no_memory(err);
}

int build_read_task(struct build *build, struct input *in, struct error *err)
{
    struct task_file file = {.build = build, .lines = lines_of(in)};
    const char *name = text_base_name(in->name);
    const char *recipe_end = name > in->name ? name - 1 : name, *recipe = recipe_end;

    while (recipe > in->name && recipe[-1] != '/')
        recipe--;
    file.recipe = pool_add(&build->texts, recipe, (size_t)(recipe_end - recipe));
    file.name = pool_add_text(&build->texts, name);
    if (!file.recipe || !file.name)
        return error_no_memory(err);

    clear_record(&file);
    while (lines_next(&file.lines, err))
        file.lines.status = read_line(&file, err);
    /* The whole end of a record is written at once, with "Ended" last. */
    if (!known(file.fields[FIELD_ENDED]) && (file.has_status || known(file.fields[FIELD_ELAPSED]) ||
                                             !known(file.fields[FIELD_STARTED])))
        input_mark_cut(in);
    if (file.lines.status == 0)
        file.lines.status = add_task(&file, err);
    return lines_close(&file.lines);
}
