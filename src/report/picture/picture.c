/* Chooses the kind of picture, shares the tasks among a split's parts, and writes the files. */
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "report/picture/flame.h"
#include "report/picture/scene.h"

#define MOST_PARTS 500 /* all are open at once, so that none appears unless all do */
#define WHOLE_PART 250 /* a part with no more tasks than this is not pruned */

bool picture_format_find(const char *name, enum picture_format *format)
{
    static const char *const names[] = {
        [PICTURE_SVG] = "svg", [PICTURE_PNG] = "png", [PICTURE_PDF] = "pdf"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(name, names[i]) == 0) {
            *format = (enum picture_format)i;
            return true;
        }
    }
    return false;
}

/* A part's time axis covers its own tasks. */
static void set_span(struct scene *scene, const uint32_t *tasks, size_t count)
{
    const struct subject *subject = scene->subject;

    scene->start_ns = subject->start_ns;
    scene->end_ns = subject->end_ns;
    if (scene->part_count > 1) {
        int64_t last_ns = UNKNOWN;
        for (size_t i = 0; i < count; i++)
            last_ns = MAX(last_ns, subject->run->tasks.items[tasks[i]].end_ns);
        scene->start_ns =
            CLAMP(subject->run->tasks.items[tasks[0]].start_ns, subject->start_ns, subject->end_ns);
        scene->end_ns = CLAMP(last_ns, scene->start_ns, subject->end_ns);
    }
    if (scene->end_ns == scene->start_ns)
        scene->end_ns += NS_PER_S;
}

static int draw_part(const struct subject *subject, size_t part, size_t part_count, FILE *out,
                     struct error *err)
{
    const struct picture_options *options = subject->options;
    size_t first = subject->tasks.count * part / part_count;
    size_t count = subject->tasks.count * (part + 1) / part_count - first;
    const uint32_t *tasks = count > 0 ? subject->tasks.items + first : NULL;
    struct scene scene = {subject, .part = part, .part_count = tasks ? part_count : 1};

    set_span(&scene, tasks, count);
    scene.keeps_all = options->no_prune || known(options->min_duration_ns) ||
                      (part_count > 1 && subject->tasks.count <= WHOLE_PART * part_count);
    struct prune_options prune = {scene.start_ns, scene.end_ns, scene.keeps_all,
                                  subject->pinned.items, subject->pinned.count};
    int rc = prune_tasks(subject->run, tasks, count, &prune, &scene.rows);
    if (rc == 0)
        rc = charts_prepare(&scene);
    rc = rc == 0 ? scene_draw(&scene, out, err) : error_no_memory(err);
    charts_release(&scene);
    rows_free(&scene.rows);
    buffer_free(&scene.text);
    return rc;
}

static const char *part_path(struct buffer *out, const char *path, size_t part, size_t count)
{
    const char *name = text_base_name(path), *dot = strrchr(name, '.');

    if (count == 1)
        return path;
    if (!dot || dot == name)
        dot = name + strlen(name);
    buffer_clear(out);
    buffer_printf(out, "%.*s.%zu%s", (int)(dot - path), path, part + 1, dot);
    return buffer_text(out);
}

static int write_parts(const struct subject *subject, const char *path, size_t count, bool flame,
                       struct error *err)
{
    const struct picture_options *options = subject->options;
    struct output outputs[MOST_PARTS] = {0};
    struct buffer name = {0};
    int rc = 0;

    for (size_t i = 0; i < count && rc == 0; i++) {
        const char *file = part_path(&name, path, i, count);
        if (options->allowed && !options->allowed(file, options->context))
            rc = error_set(err, -EEXIST, "no picture was written");
        else
            rc = name.failed ? error_no_memory(err) : output_open(&outputs[i], file, 0666, err);
    }
    for (size_t i = 0; i < count && rc == 0; i++) {
        FILE *out = outputs[i].stream;
        rc = flame ? flame_draw(subject->summary, options, out, err)
                   : draw_part(subject, i, count, out, err);
        if (rc == 0 && (fflush(out) != 0 || ferror(out)))
            rc = error_system(err, "cannot write %s", outputs[i].path);
    }
    for (size_t i = 0; i < count; i++) {
        if (rc == 0)
            rc = output_commit(&outputs[i], err);
        if (rc == 0 && options->wrote)
            options->wrote(part_path(&name, path, i, count), options->context);
        output_discard(&outputs[i]);
    }
    buffer_free(&name);
    return rc;
}

/* A profiler's file may name processes and times, and still have nothing else to chart. */
static bool is_bare_profile(const struct run *run)
{
    ARRAY_EACH(task, &run->tasks)
        if (task->kind != TASK_PROCESS)
            return false;
    return run->stack_samples.count > 0 && run->series.count == 0;
}

int picture_write(const struct run *run, const struct picture_options *options, const char *path,
                  struct error *err)
{
    struct subject subject = {run, options, header_title(run, options)};
    bool flame = options->flame || is_bare_profile(run);

    if (flame && options->split > 1)
        return error_set(err, -EINVAL, "a flame graph has no tasks to share: leave out --split");
    if (flame) {
        int rc = summary_build(run, &subject.summary, err);

        if (rc == 0)
            rc = write_parts(&subject, path, 1, true, err);
        summary_free(subject.summary);
        return rc;
    }
    if (options->split > MOST_PARTS)
        return error_set(err, -EINVAL, "--split makes at most %d pictures", MOST_PARTS);
    if (options->split > 1 && strcmp(path, "-") == 0)
        return error_set(err, -EINVAL, "--split writes several files, so -o needs a name");

    int rc = subject_prepare(&subject, err);
    if (rc == 0)
        rc = write_parts(&subject, path, MAX(1, MIN((size_t)options->split, subject.tasks.count)),
                         false, err);
    subject_release(&subject);
    return rc;
}
