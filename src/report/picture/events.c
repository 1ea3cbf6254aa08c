/* What happened at a time, across all charts: findings, phases, marks, gaps and annotations. */
#include "analyze/series/track_label.h"
#include "report/picture/scene.h"

#define COLOUR_FINDING 0xc4560aU
#define STRIP_HEIGHT 20.0
#define MOST_PHASE_STRIPS 8
#define WHOLE_RUN_SHARE 0.9 /* a finding that covers more says nothing by being shaded */

void events_draw_badge(struct canvas *canvas, double x, double y, size_t finding)
{
    char number[] = {(char)('1' + finding), '\0'};

    canvas_dot(canvas, x, y, 7.5, COLOUR_FINDING);
    canvas_text(canvas, x, y, (struct pen){10, COLOUR_PAPER, true, ALIGN_CENTRE}, number);
}

static bool finding_box(const struct scene *scene, size_t index, double y, double height,
                        struct box *box)
{
    const finding_array *findings = &scene->subject->summary->findings;

    if (index >= findings->count || scene->subject->panels.untimed)
        return false;
    const struct finding *finding = &findings->items[index];
    *box = scene_box(scene, finding->start_ns, finding->end_ns, y, height);
    return known(finding->start_ns) && scene_shows(scene, finding->start_ns, finding->end_ns);
}

static void draw_strip_title(struct scene *scene, double y, const char *title)
{
    struct pen pen = {12, COLOUR_INK, true, .max_width = scene->plot_x - MARGIN - 10};

    canvas_text(&scene->canvas, MARGIN, y + 8, pen, title);
}

/* Findings that overlap go on lines of their own. */
static double draw_findings(struct scene *scene, double y)
{
    struct box boxes[MOST_FINDINGS], box;
    size_t count = 0;
    double bottom = y;

    for (size_t i = 0; i < MOST_FINDINGS; i++) {
        if (!finding_box(scene, i, y + 7, 2, &box))
            continue;
        for (size_t j = 0; j < count; j++)
            if (box.x < boxes[j].x + boxes[j].width + 16 && boxes[j].x < box.x + box.width + 16)
                box.y = MAX(box.y, boxes[j].y + 17);
        boxes[count++] = box;
        canvas_fill(&scene->canvas, box, COLOUR_FINDING);
        events_draw_badge(&scene->canvas, box.x + box.width / 2, box.y + 1, i);
        bottom = MAX(bottom, box.y + 16);
    }
    if (count > 0)
        draw_strip_title(scene, y, "Findings");
    return bottom;
}

static void draw_phase_strip(struct scene *scene, uint32_t row, double y)
{
    double drawn_to = 0;
    bool darker = false;

    ARRAY_EACH(phase, &scene->subject->summary->phases) {
        struct box box = scene_box(scene, phase->start_ns, phase->end_ns, y, 16);
        if (phase->row != row || !scene_shows(scene, phase->start_ns, phase->end_ns) ||
            box.x + box.width < drawn_to + 1)
            continue;
        drawn_to = box.x + box.width;
        darker = !darker;
        canvas_fill(&scene->canvas, box, colour_tint(COLOUR_MUTED, darker ? 0.3 : 0.17));
        if (box.width >= 24)
            canvas_text(&scene->canvas, box.x + 4, y + 8,
                        (struct pen){10.5, COLOUR_INK, .max_width = box.width - 7, .cut_end = true},
                        phase->name);
    }
}

static double draw_phases(struct scene *scene, double y)
{
    const struct phase *firsts[MOST_PHASE_STRIPS] = {0};
    bool many_tracks = false, many_threads = false;
    uint32_t count = 0;

    ARRAY_EACH(phase, &scene->subject->summary->phases) {
        const struct phase *first = scene->subject->summary->phases.items;

        many_tracks |= phase->track != first->track;
        many_threads |= phase->thread != first->thread;
        if (phase->row < MOST_PHASE_STRIPS && !firsts[phase->row])
            firsts[phase->row] = phase;
    }
    for (; count < MOST_PHASE_STRIPS && firsts[count]; count++) {
        const struct phase *phase = firsts[count];

        buffer_puts(scene_text(scene), phase->depth > 0 ? "Inner phases" : "Phases");
        if (many_tracks) {
            buffer_puts(&scene->text, " of ");
            track_append_label(&scene->text, scene->subject->run, phase->track, false);
        }
        if (many_threads && phase->thread)
            buffer_printf(&scene->text, many_tracks ? ", %s" : " of %s", phase->thread);
        draw_strip_title(scene, y, buffer_text(&scene->text));
        draw_phase_strip(scene, count, y);
        y += STRIP_HEIGHT;
    }
    return count > 0 ? y + 4 : y;
}

/* A tick for each, and its name where the next leaves room. */
static double draw_marks(struct scene *scene, double y)
{
    const char *name = NULL;
    double x = 0;

    for (size_t i = 0; i <= scene->subject->run->marks.count; i++) {
        const struct run *run = scene->subject->run;
        const struct mark *mark = i < run->marks.count ? &run->marks.items[i] : NULL;
        if (mark &&
            (mark->kind != MARK_INSTANT || !scene_shows(scene, mark->time_ns, mark->time_ns)))
            continue;
        double next_x = mark ? scene_x(scene, mark->time_ns) : scene->width - MARGIN;
        if (name && next_x - x >= 36)
            canvas_text(&scene->canvas, x + 4, y + 8,
                        (struct pen){10.5, COLOUR_INK, .max_width = next_x - x - 8}, name);
        if (!mark || next_x < x + 1)
            continue;
        x = next_x;
        name = mark->name ? mark->name : "";
        canvas_fill(&scene->canvas, (struct box){x, y + 1, 1, 14}, COLOUR_MUTED);
    }
    if (!name)
        return y;
    draw_strip_title(scene, y, "Marks");
    return y + STRIP_HEIGHT + 4;
}

static double draw_gaps(struct scene *scene, double y)
{
    double written_to = 0, drawn_x = 0;

    ARRAY_EACH(gap, &scene->subject->run->gaps) {
        struct box box = scene_box(scene, gap->start_ns, gap->end_ns, y, 16);
        if (!known(gap->start_ns) || !scene_shows(scene, gap->start_ns, gap->end_ns) ||
            (box.width <= 1 && fabs(box.x - drawn_x) < 1))
            continue;
        drawn_x = box.x;
        canvas_fill(&scene->canvas, box, colour_tint(COLOUR_ALARM, 0.3));
        if (box.x > written_to && gap->reason)
            written_to = box.x + 8 +
                         canvas_text(&scene->canvas, box.x + 4, y + 8,
                                     (struct pen){10.5, COLOUR_INK,
                                                  .max_width = scene->width - MARGIN - box.x - 4},
                                     gap->reason);
    }
    if (drawn_x == 0)
        return y;
    draw_strip_title(scene, y, "Missing data");
    return y + STRIP_HEIGHT + 4;
}

/* A process that began before the recording is marked at its start. */
static bool shows_annotation(const struct scene *scene, const struct annotation *annotation)
{
    return scene_shows(scene, annotation->time_ns,
                       MAX(annotation->time_ns, scene->subject->start_ns));
}

static double draw_annotations(struct scene *scene, double y)
{
    ARRAY_EACH(annotation, &scene->subject->annotations) {
        if (!shows_annotation(scene, annotation))
            continue;
        double x = scene_x(scene, annotation->time_ns);
        bool to_left = x > scene->plot_x + PLOT_COLUMNS / 2.0;
        buffer_printf(scene_text(scene), "%s at %s", annotation->name,
                      units_duration(annotation->time_ns).text);
        canvas_text(&scene->canvas, x + (to_left ? -5 : 5), y + 7,
                    (struct pen){10.5, COLOUR_INK, true, to_left ? ALIGN_RIGHT : ALIGN_LEFT, 330},
                    buffer_text(&scene->text));
        y += 16;
    }
    return y;
}

double events_draw(struct scene *scene, double y)
{
    y = draw_annotations(scene, y);
    y = draw_findings(scene, y);
    y = draw_phases(scene, y);
    y = draw_marks(scene, y);
    return draw_gaps(scene, y) + 4;
}

void events_draw_behind(struct scene *scene, double top, double bottom)
{
    struct box box;

    for (size_t i = 0; i < MOST_FINDINGS; i++)
        if (finding_box(scene, i, top, bottom - top, &box) &&
            box.width < WHOLE_RUN_SHARE * PLOT_COLUMNS)
            canvas_fill(&scene->canvas, box, 0xfff3e6);
}

void events_draw_over(struct scene *scene, double top, double bottom)
{
    ARRAY_EACH(annotation, &scene->subject->annotations)
        if (shows_annotation(scene, annotation))
            canvas_dashes(&scene->canvas,
                          (struct box){scene_x(scene, annotation->time_ns), top, 0, bottom - top},
                          COLOUR_INK);
}
