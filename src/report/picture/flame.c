#include "report/picture/flame.h"

#include <string.h>

#include "analyze/figures/profile.h"
#include "analyze/python/profile.h"
#include "base/text.h"
#include "report/picture/scene.h"
#include "report/picture/sentences.h"
#include "report/wording/profile.h"

#define GRAPH_WIDTH 1000.0
#define LEVEL_HEIGHT 16.0
#define LEAST_WIDTH 0.5 /* of a frame that is drawn; with --no-prune, a tenth of it */
#define MOST_LEVELS 64  /* without --no-prune */
#define HOTTEST_COUNT 5

struct flame {
    const struct run *run;
    const struct summary *summary;
    const char *title;
    struct call_tree tree;
    struct profile profile;
    struct canvas canvas;
    struct buffer text;
    double least_width;
    uint32_t levels; /* that are drawn */
    size_t hidden_count;
};

static double width_of(const struct flame *flame, int64_t weight)
{
    return GRAPH_WIDTH * (double)weight / (double)flame->tree.total.weight;
}

static bool is_drawn(const struct flame *flame, const struct call_node *node)
{
    return node->depth < flame->levels &&
           width_of(flame, node->inclusive.weight) >= flame->least_width;
}

static void find_levels(struct flame *flame, uint32_t most)
{
    uint32_t levels = 0;

    flame->levels = most;
    ARRAY_EACH(node, &flame->tree.nodes) {
        if (is_drawn(flame, node))
            levels = MAX(levels, node->depth + 1);
        else
            flame->hidden_count++;
    }
    flame->levels = levels;
}

/* A function has one colour everywhere: warm in a program, and blue in the kernel. */
static colour frame_colour(const char *name, const char *module)
{
    static const colour warm[] = {0xf2a541, 0xf08a4b, 0xf4c04e, 0xee7b5e, 0xeab464, 0xf29e74};
    uint64_t hash = hash_bytes(name, strlen(name));
    bool in_kernel =
        (module && (text_starts_with(module, "[kernel") || strstr(module, "vmlinux"))) ||
        text_ends_with(name, "_[k]");

    return colour_tint(in_kernel ? 0x6aa9e6 : warm[hash % COUNT_OF(warm)],
                       0.7 + 0.1 * (double)(hash >> 32 & 3));
}

static void draw_frame(struct flame *flame, const struct call_node *node, double bottom)
{
    struct box box = {MARGIN + width_of(flame, node->offset),
                      bottom - LEVEL_HEIGHT * (node->depth + 1),
                      width_of(flame, node->inclusive.weight), LEVEL_HEIGHT - 1};

    box.width = box.width > 2 ? box.width - 0.5 : MAX(box.width, 0.25);
    canvas_fill(&flame->canvas, box,
                node->frame == NO_ID ? COLOUR_RULE : frame_colour(node->name, node->module));
    if (box.width >= 30)
        canvas_text(&flame->canvas, box.x + 3, box.y + box.height / 2,
                    (struct pen){10.5, COLOUR_INK, .max_width = box.width - 5, .cut_end = true},
                    node->name);
    if (box.width < 1.5)
        return;
    buffer_clear(&flame->text);
    buffer_printf(&flame->text, "%s: %.2f%%, ", node->name,
                  profile_percent(node->inclusive, flame->tree.total));
    say_profile_amount(&flame->text, flame->run, node->inclusive);
    canvas_tooltip(&flame->canvas, box, buffer_text(&flame->text));
}

static double draw_caption(struct flame *flame, double y)
{
    struct buffer *text = &flame->text;

    buffer_clear(text);
    say_profile_total(text, flame->run, flame->tree.total);
    buffer_puts(text, ". A frame stands on its caller, and is as wide as its share.");
    if (flame->hidden_count > 0)
        buffer_printf(text, " Hidden as too narrow or too deep: %s of %s frames.",
                      units_count((int64_t)flame->hidden_count).text,
                      units_count((int64_t)flame->tree.nodes.count).text);
    canvas_text(&flame->canvas, MARGIN, y + 4,
                (struct pen){11, COLOUR_MUTED, .max_width = GRAPH_WIDTH}, buffer_text(text));
    return y + 20;
}

static double draw_hottest(struct flame *flame, double y)
{
    struct canvas *canvas = &flame->canvas;
    struct pen figures = {10.5, COLOUR_MUTED, .align = ALIGN_RIGHT};

    canvas_text(canvas, MARGIN + 44, y + 8, figures, "self");
    canvas_text(canvas, MARGIN + 104, y + 8, figures, "inclusive");
    figures.colour = COLOUR_INK;
    for (size_t i = 0; i < MIN(flame->profile.functions.count, HOTTEST_COUNT); i++) {
        const struct profile_function *function = &flame->profile.functions.items[i];
        struct profile_amount amounts[] = {function->self, function->inclusive};
        if (function->self.weight <= 0)
            break;
        y += LEVEL_HEIGHT;
        for (size_t j = 0; j < COUNT_OF(amounts); j++) {
            char share[32];
            snprintf(share, sizeof(share), "%.1f%%",
                     profile_percent(amounts[j], flame->tree.total));
            canvas_text(canvas, MARGIN + 44 + 60 * (double)j, y + 8, figures, share);
        }
        canvas_fill(canvas, (struct box){MARGIN + 118, y + 3.5, 9, 9},
                    frame_colour(function->name, function->module));
        canvas_text(canvas, MARGIN + 132, y + 8,
                    (struct pen){11, COLOUR_INK, .max_width = GRAPH_WIDTH - 132, .cut_end = true},
                    function->name);
    }
    return y + LEVEL_HEIGHT + 8;
}

/* Returns the picture's height. */
static double draw_parts(struct flame *flame)
{
    struct heading heading = {flame->summary, &flame->canvas, &flame->text,
                              GRAPH_WIDTH + 2 * MARGIN};
    double y = header_draw_title(&flame->canvas, flame->run, flame->title, GRAPH_WIDTH);

    y = draw_hottest(flame, draw_caption(flame, sentences_draw(&heading, y)));
    canvas_fill(&flame->canvas, (struct box){MARGIN, y, GRAPH_WIDTH, 1}, COLOUR_RULE);
    y += 12 + LEVEL_HEIGHT * flame->levels;
    ARRAY_EACH(node, &flame->tree.nodes)
        if (canvas_is_drawing(&flame->canvas) && is_drawn(flame, node))
            draw_frame(flame, node, y);
    canvas_text(&flame->canvas, MARGIN + GRAPH_WIDTH, y + 12,
                (struct pen){10, COLOUR_MUTED, .align = ALIGN_RIGHT}, "runchart");
    return y + 28;
}

static int draw(struct flame *flame, const struct picture_options *options, FILE *out,
                struct error *err)
{
    find_levels(flame, options->no_prune ? UINT32_MAX : MOST_LEVELS);
    canvas_init(&flame->canvas, options->format);

    double height = draw_parts(flame);
    bool fits = height <= canvas_max_height(options->format);
    if (fits) {
        canvas_begin(&flame->canvas, out, GRAPH_WIDTH + 2 * MARGIN, height, flame->title);
        draw_parts(flame);
    }
    flame->canvas.failed |= flame->text.failed;
    int rc = canvas_finish(&flame->canvas, err);
    if (!fits)
        return error_set(err, -EFBIG,
                         "stacks of %s frames are too high for this format; leave out --no-prune, "
                         "or write an SVG picture or an HTML page",
                         units_count(flame->levels).text);
    return rc;
}

static int draw_profile(const struct summary *summary, const struct run *run,
                        const struct picture_options *options, FILE *out, struct error *err)
{
    struct flame flame = {run, summary, header_title(run, options),
                          .least_width = options->no_prune ? LEAST_WIDTH / 10 : LEAST_WIDTH};
    int rc = call_tree_build(run, profile_whole(run), true, &flame.tree);

    if (rc == 0)
        rc = profile_functions(run, profile_whole(run), &flame.profile);
    if (rc < 0)
        rc = error_no_memory(err);
    else if (flame.tree.total.weight <= 0)
        rc = error_set(err, -EINVAL,
                       "this run has no stack samples for a flame graph; record it with --profile");
    else
        rc = draw(&flame, options, out, err);
    call_tree_free(&flame.tree);
    profile_free(&flame.profile);
    buffer_free(&flame.text);
    return rc;
}

int flame_draw(const struct summary *summary, const struct picture_options *options, FILE *out,
               struct error *err)
{
    struct python_profile profile;
    int rc = python_profile_build(summary->run, &profile) < 0
                 ? error_no_memory(err)
                 : draw_profile(summary, &profile.run, options, out, err);

    python_profile_free(&profile);
    return rc;
}
