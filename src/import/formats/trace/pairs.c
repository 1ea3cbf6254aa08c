/* Makes spans of a trace's begins and ends, and puts each lane's in order. */
#include <string.h>

#include "base/units.h"
#include "import/formats/trace/parts.h"

enum {
    MOST_SEARCHED = 1024 /* of the open spans that share an id */
};

struct begun {
    uint32_t lane;
    size_t span;
};

struct pairing {
    struct trace *trace;
    ARRAY(struct begun) begun;
    int64_t stray_ends;
};

/* An asynchronous half begins with its span, so this orders those too. */
static int by_chain_then_start(const void *a, const void *b, void *context UNUSED)
{
    const struct trace_span *left = a, *right = b;

    return left->chain != right->chain ? COMPARE((uint32_t)left->chain, (uint32_t)right->chain)
                                       : COMPARE(left->start_ns, right->start_ns);
}

/* Of spans that start together, the longer one holds the other. */
static int outermost_first(const void *a, const void *b, void *context)
{
    const struct trace_span *left = a, *right = b;
    int order = by_chain_then_start(a, b, context);

    return order ? order
                 : COMPARE(known_or(right->end_ns, INT64_MAX), known_or(left->end_ns, INT64_MAX));
}

static struct trace_span *span_at(const struct pairing *pairing, size_t place)
{
    struct begun begun = pairing->begun.items[place];

    return &pairing->trace->lanes.items[begun.lane].spans.items[begun.span];
}

static void begin(struct pairing *pairing, uint32_t index, const struct trace_span *half)
{
    struct trace_lane *lane = &pairing->trace->lanes.items[index];

    pairing->trace->failed |=
        !ARRAY_PUSH(&lane->spans, *half) ||
        !ARRAY_PUSH(&pairing->begun, (struct begun){index, lane->spans.count - 1});
}

/* Ends the open span at that place, if there is one. */
static void end(struct pairing *pairing, size_t place, int64_t time_ns)
{
    if (place >= pairing->begun.count) {
        pairing->stray_ends++;
        return;
    }
    span_at(pairing, place)->end_ns = time_ns;
    memmove(&pairing->begun.items[place], &pairing->begun.items[place + 1],
            (--pairing->begun.count - place) * sizeof(struct begun));
}

static void pair_on_thread(struct pairing *pairing, uint32_t index)
{
    struct trace_lane *lane = &pairing->trace->lanes.items[index];

    pairing->trace->failed |=
        array_sort_stable(lane->halves.items, lane->halves.count, sizeof(struct trace_span),
                          by_chain_then_start, NULL) < 0;
    pairing->begun.count = 0;
    ARRAY_EACH(half, &lane->halves) {
        if (half->is_end)
            end(pairing, pairing->begun.count - 1, half->start_ns);
        else
            begin(pairing, index, half);
    }
    ARRAY_FREE(&lane->halves);
}

/*
 * The latest open span of the end's name, if it has one. Many writers take an id for their
 * process's own, so a span of the same process goes first.
 */
static size_t find_begun(const struct pairing *pairing, const struct trace_async_half *half)
{
    size_t count = pairing->begun.count, elsewhere = SIZE_MAX;

    for (size_t place = count; place-- > 0 && count - place <= MOST_SEARCHED;) {
        if (*half->span.name && strcmp(half->span.name, span_at(pairing, place)->name) != 0)
            continue;
        if (pairing->begun.items[place].lane == half->lane)
            return place;
        elsewhere = elsewhere == SIZE_MAX ? place : elsewhere;
    }
    return elsewhere;
}

static void pair_asynchronous(struct pairing *pairing)
{
    struct trace *trace = pairing->trace;

    trace->failed |=
        array_sort_stable(trace->async_halves.items, trace->async_halves.count,
                          sizeof(struct trace_async_half), by_chain_then_start, NULL) < 0;
    ARRAY_EACH(half, &trace->async_halves) {
        if (half == trace->async_halves.items || half->span.chain != half[-1].span.chain)
            pairing->begun.count = 0;
        if (half->span.is_end)
            end(pairing, find_begun(pairing, half), half->span.start_ns);
        else
            begin(pairing, half->lane, &half->span);
    }
    ARRAY_FREE(&trace->async_halves);
}

void trace_pair_halves(struct trace *trace, struct run_writer *out)
{
    struct pairing pairing = {trace};

    pair_asynchronous(&pairing);
    for (uint32_t index = 0; index < trace->lanes.count; index++) {
        struct trace_lane *lane = &trace->lanes.items[index];

        pair_on_thread(&pairing, index);
        trace->failed |= array_sort_stable(lane->spans.items, lane->spans.count,
                                           sizeof(struct trace_span), outermost_first, NULL) < 0;
    }
    if (pairing.stray_ends > 0)
        writer_warn(out, "Skipped %s end event%s without a beginning.",
                    units_count(pairing.stray_ends).text, pairing.stray_ends == 1 ? "" : "s");
    ARRAY_FREE(&pairing.begun);
}
