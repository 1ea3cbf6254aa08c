#include "analyze/series/catalogue.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "analyze/series/track_label.h"

struct naming {
    const struct run *run;
    bool has_many_hosts;
    size_t tracks_by_kind[TRACK_KIND_COUNT];
    struct map uses; /* by interned label */
    struct buffer label;
};

/* "frame rate" gives FrameRate. */
static void append_camel(struct buffer *out, const char *text)
{
    bool begins_word = true;

    for (; *text; text++) {
        bool is_lower = *text >= 'a' && *text <= 'z';
        bool is_kept = is_lower || (*text >= 'A' && *text <= 'Z') || (*text >= '0' && *text <= '9');
        if (is_kept)
            buffer_putc(out, begins_word && is_lower ? (char)(*text - 'a' + 'A') : *text);
        begins_word = !is_kept;
    }
}

static void append_numbered(struct buffer *out, const char *word, int64_t number, uint32_t fallback)
{
    buffer_printf(out, "%s%" PRId64, word, number >= 0 ? number : (int64_t)fallback);
}

static void append_owner(struct naming *naming, const struct series *series)
{
    const struct run *run = naming->run;
    const struct track *track = &run->tracks.items[series->track];
    uint32_t host = run_enclosing_track(run, series->track, TRACK_HOST);
    uint32_t tree = run_enclosing_track(run, series->track, TRACK_TREE);
    struct buffer *out = &naming->label;
    bool is_share = series->metric == METRIC_GPU_UTILIZATION || series->metric == METRIC_GPU_MEMORY;
    bool is_count = series->metric >= METRIC_PROCESSES && series->metric <= METRIC_BLOCKED;

    if (tree != NO_ID && naming->tracks_by_kind[TRACK_TREE] > 1)
        append_numbered(out, "Rank", run->tracks.items[tree].number, tree);
    else if (host != NO_ID && naming->has_many_hosts)
        append_camel(out, run->tracks.items[host].name);
    if (track->task != NO_ID)
        append_numbered(out, "Pid", run->tasks.items[track->task].pid, track->task);
    else if (track->kind == TRACK_TREE && is_share)
        buffer_puts(out, "Own");
    else if (track->kind == TRACK_HOST && is_count)
        buffer_puts(out, "Host");
}

static void append_label(struct naming *naming, const struct series *series)
{
    const struct track *track = &naming->run->tracks.items[series->track];
    const char *stem = metric_info(series->metric)->label;
    struct buffer *out = &naming->label;
    bool has_peers = naming->tracks_by_kind[track->kind] > 1;

    append_owner(naming, series);
    if (track->kind == TRACK_GPU && has_peers) {
        append_numbered(out, "Gpu", track->number, series->track);
        if (run_enclosing_track(naming->run, track->parent, TRACK_GPU) != NO_ID)
            buffer_puts(out, "Instance");
        stem += strncmp(stem, "Gpu", 3) == 0 ? 3 : 0;
    }
    size_t size = out->size;
    if (series->metric == METRIC_CUSTOM && series->name)
        append_camel(out, series->name);
    if (out->size == size)
        buffer_puts(out, stem);
    if (track->kind == TRACK_DISK && has_peers)
        append_camel(out, track->name);
}

/* A label that is taken gets _2, _3 and so on. Labels hold no underscore of their own. */
static const char *distinct_label(struct naming *naming, const struct series *series,
                                  struct pool *texts)
{
    buffer_clear(&naming->label);
    append_label(naming, series);
    const char *label = pool_add_text(texts, buffer_text(&naming->label));
    uint64_t *uses = label ? map_ensure(&naming->uses, map_pointer_key(label), 0) : NULL;

    if (uses && ++*uses > 1) {
        buffer_printf(&naming->label, "_%" PRIu64, *uses);
        label = pool_add_text(texts, buffer_text(&naming->label));
    }
    return uses && !naming->label.failed ? label : NULL;
}

static int place_of(const struct run *run, const struct series *series)
{
    if (run->tracks.items[series->track].task != NO_ID)
        return METRIC_COUNT + 1;
    if (series->metric == METRIC_GPU_UTILIZATION)
        return run->tracks.items[series->track].kind == TRACK_TREE ? (int)series->metric : -1;
    return series->metric == METRIC_CUSTOM ? METRIC_COUNT : (int)series->metric;
}

static int by_place(const void *a, const void *b, void *context)
{
    const struct run *run = context;
    const struct series *left = &((const struct catalogue_entry *)a)->series->about;
    const struct series *right = &((const struct catalogue_entry *)b)->series->about;

    if (place_of(run, left) != place_of(run, right))
        return COMPARE(place_of(run, left), place_of(run, right));
    return COMPARE(run->tracks.items[left->track].number, run->tracks.items[right->track].number);
}

int catalogue_build(const struct run *run, bool with_processes, struct catalogue *out)
{
    struct naming naming = {run, run_has_many_hosts(run)};
    bool ok = true;

    *out = (struct catalogue){0};
    ARRAY_EACH(track, &run->tracks)
        naming.tracks_by_kind[track->kind]++;
    ARRAY_EACH(series, &run->series) {
        bool is_of_process = run->tracks.items[series->about.track].task != NO_ID &&
                             series->about.metric != METRIC_CUSTOM;
        if (series->readings.count > 0 && (with_processes || !is_of_process))
            ok = ok && ARRAY_PUSH(&out->entries, (struct catalogue_entry){series});
    }
    ok = ok && array_sort_stable(out->entries.items, out->entries.count,
                                 sizeof(*out->entries.items), by_place, (void *)run) == 0;
    for (size_t i = 0; ok && i < out->entries.count; i++) {
        struct catalogue_entry *entry = &out->entries.items[i];
        entry->label = distinct_label(&naming, &entry->series->about, &out->texts);
        ok = entry->label != NULL;
    }
    map_free(&naming.uses);
    buffer_free(&naming.label);
    if (!ok)
        catalogue_free(out);
    return ok ? 0 : -ENOMEM;
}

void catalogue_free(struct catalogue *catalogue)
{
    ARRAY_FREE(&catalogue->entries);
    pool_free(&catalogue->texts);
}

bool catalogue_matches(const struct catalogue_entry *entry, const char *name)
{
    const struct series *series = &entry->series->about;
    const struct metric_info *info = metric_info(series->metric);

    return strcasecmp(name, entry->label) == 0 || strcasecmp(name, info->label) == 0 ||
           strcasecmp(name, info->name) == 0 ||
           (series->name && strcasecmp(name, series->name) == 0);
}

const char *catalogue_unit(const struct series *series)
{
    if (series->kind != METRIC_COUNTER)
        return unit_name(series->unit);
    switch (series->unit) {
    case UNIT_NANOSECONDS:
        return series->metric == METRIC_CPU_TIME ? "cores" : "seconds/second";
    case UNIT_BYTES:
        return "bytes/second";
    case UNIT_JOULES:
        return "W";
    default:
        return "count/second";
    }
}
