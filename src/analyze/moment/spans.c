#include "analyze/moment/spans.h"

enum {
    BLOCK_SPANS = 256
};

static bool holds(const struct span *span, int64_t time_ns)
{
    return span->start_ns <= time_ns && time_ns < span->end_ns;
}

bool spans_add(struct spans *spans, struct span span)
{
    if (!ARRAY_RESERVE(&spans->all, spans->all.count + 1) ||
        (spans->all.count % BLOCK_SPANS == 0 && !ARRAY_PUSH(&spans->blocks, span)))
        return false;
    struct span *block = &spans->blocks.items[spans->blocks.count - 1];

    block->start_ns = MIN(block->start_ns, span.start_ns);
    block->end_ns = MAX(block->end_ns, span.end_ns);
    spans->last_ns = spans->all.count > 0 ? MAX(spans->last_ns, span.end_ns) : span.end_ns;
    spans->all.items[spans->all.count++] = span;
    return true;
}

bool spans_append_at(const struct spans *spans, int64_t time_ns, id_array *ids)
{
    for (size_t block = 0; time_ns < spans->last_ns && block < spans->blocks.count; block++) {
        if (!holds(&spans->blocks.items[block], time_ns))
            continue;
        size_t end = MIN((block + 1) * BLOCK_SPANS, spans->all.count);
        for (size_t i = block * BLOCK_SPANS; i < end; i++)
            if (holds(&spans->all.items[i], time_ns) && !ARRAY_PUSH(ids, spans->all.items[i].id))
                return false;
    }
    return true;
}

void spans_free(struct spans *spans)
{
    ARRAY_FREE(&spans->all);
    ARRAY_FREE(&spans->blocks);
}
