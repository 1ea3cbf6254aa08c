#include "model/phase_spans.h"

#include <errno.h>

/* A span's place in its sequence. Each is an index, or NO_ID. */
struct link {
    uint32_t previous;
    uint32_t cut_short; /* the latest before it that only the start of the next one ended */
};

struct pairing {
    phase_span_array *spans;
    ARRAY(struct link) links;
    struct map latest; /* span, by track and sequence */
};

static uint32_t latest_in(const struct pairing *pairing, const struct mark *mark, uint64_t sequence)
{
    return (uint32_t)map_get(&pairing->latest, phase_sequence_key(mark, sequence), NO_ID);
}

static bool is_open(const struct pairing *pairing, uint32_t span)
{
    return span < pairing->spans->count && !known(pairing->spans->items[span].end_ns);
}

static bool begin(struct pairing *pairing, const struct mark *mark)
{
    uint32_t previous = latest_in(pairing, mark, mark->sequence), parent = NO_ID;
    struct link link = {previous, NO_ID};

    if (is_open(pairing, previous)) {
        pairing->spans->items[previous].end_ns = mark->time_ns;
        link.cut_short = previous;
    } else if (previous < pairing->links.count) {
        link.cut_short = pairing->links.items[previous].cut_short;
    }
    if (mark->is_nested)
        parent = latest_in(pairing, mark, mark->outer_sequence);
    struct phase_span span = {mark, UNKNOWN, is_open(pairing, parent) ? parent : NO_ID};
    return map_put(&pairing->latest, phase_sequence_key(mark, mark->sequence),
                   pairing->spans->count) &&
           ARRAY_PUSH(&pairing->links, link) && ARRAY_PUSH(pairing->spans, span);
}

static bool end(struct pairing *pairing, const struct mark *mark)
{
    struct phase_span *spans = pairing->spans->items;
    uint32_t latest = latest_in(pairing, mark, mark->sequence);

    if (is_open(pairing, latest)) {
        spans[latest].end_ns = mark->time_ns;
        return true;
    }
    /* A thread ends one more: that phase did not give way to those after it, but enclosed them. */
    uint32_t outer = latest < pairing->links.count ? pairing->links.items[latest].cut_short : NO_ID;
    if (outer == NO_ID || !mark->thread || !spans[outer].begin->thread)
        return true;
    for (uint32_t inner = latest; inner != outer; inner = pairing->links.items[inner].previous)
        spans[inner].parent = outer;
    spans[outer].end_ns = mark->time_ns;
    return map_put(&pairing->latest, phase_sequence_key(mark, mark->sequence), outer);
}

static bool encloses(const struct phase_span *outer, const struct phase_span *inner)
{
    return known_or(inner->end_ns, INT64_MAX) <= known_or(outer->end_ns, INT64_MAX);
}

int phase_spans_find(const struct run *run, phase_span_array *out)
{
    struct pairing pairing = {out};
    bool ok = true;

    ARRAY_EACH(mark, &run->marks)
        if (ok && mark->kind != MARK_INSTANT)
            ok = mark->kind == MARK_PHASE ? begin(&pairing, mark) : end(&pairing, mark);
    ARRAY_EACH(span, out)
        while (span->parent != NO_ID && !encloses(&out->items[span->parent], span))
            span->parent = out->items[span->parent].parent;
    ARRAY_FREE(&pairing.links);
    map_free(&pairing.latest);
    return ok ? 0 : -ENOMEM;
}
