#include "analyze/series/track_label.h"

#include <inttypes.h>
#include <string.h>

static void append_own(struct buffer *out, const struct run *run, const struct track *track)
{
    static const char *const nouns[TRACK_KIND_COUNT] = {
        [TRACK_OTHER] = "track",     [TRACK_HOST] = "host",        [TRACK_TREE] = "rank",
        [TRACK_PROCESS] = "process", [TRACK_THREAD] = "thread",    [TRACK_DISK] = "disk",
        [TRACK_GPU] = "GPU",         [TRACK_GPU_STREAM] = "stream"};
    bool whole_gpu =
        track->kind == TRACK_GPU && run_enclosing_track(run, track->parent, TRACK_GPU) == NO_ID;
    bool by_number = whole_gpu || track->kind == TRACK_TREE || track->kind == TRACK_GPU_STREAM;

    if (track->kind == TRACK_TREE && run->tree_outcomes.count == 0)
        buffer_puts(out, "this command");
    else if (known(track->number) && (by_number || !*track->name))
        buffer_printf(out, "%s %" PRId64, nouns[track->kind], track->number);
    else
        buffer_puts(out, *track->name ? track->name : nouns[track->kind]);
}

void track_append_label(struct buffer *out, const struct run *run, uint32_t track, bool with_host)
{
    if (track == NO_ID) {
        buffer_puts(out, "run");
        return;
    }
    const struct track *own = &run->tracks.items[track];
    const struct track *parent = own->parent == NO_ID ? NULL : &run->tracks.items[own->parent];
    uint32_t host = run_enclosing_track(run, own->parent, TRACK_HOST);
    uint32_t tree = run_enclosing_track(run, own->parent, TRACK_TREE);

    if (with_host && host != NO_ID && *run->tracks.items[host].name)
        buffer_printf(out, "%s ", run->tracks.items[host].name);
    if (tree != NO_ID && run->tree_outcomes.count > 1) {
        append_own(out, run, &run->tracks.items[tree]);
        buffer_putc(out, ' ');
    }
    if (parent && parent->kind == TRACK_GPU) {
        append_own(out, run, parent);
        buffer_putc(out, ' ');
    } else if (parent && parent->kind == TRACK_PROCESS && *parent->name &&
               !strstr(own->name, parent->name)) {
        buffer_printf(out, "%s: ", parent->name);
    }
    append_own(out, run, own);
}

bool run_has_many_hosts(const struct run *run)
{
    uint32_t first = run_find_track(run, TRACK_HOST, 0);

    return first != NO_ID && run_find_track(run, TRACK_HOST, first + 1) != NO_ID;
}
