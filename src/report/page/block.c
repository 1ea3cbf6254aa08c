#include "report/page/block.h"

#include <float.h>
#include <string.h>

#include "base/text.h"

enum {
    REMEMBERED_TEXTS = 1 << 15 /* looking further back costs more than it saves */
};

/* The lowest bit is the sign, and "minus zero" is unknown. */
void column_add(struct column *column, int64_t value)
{
    uint64_t code = 1;

    if (known(value)) {
        value = CLAMP(value, -TIME_LIMIT_NS, TIME_LIMIT_NS);
        int64_t stored = column->as_differences ? value - column->previous : value;
        code = (uint64_t)llabs(stored) << 1 | (stored < 0);
        column->previous = value;
    }
    varint_put(&column->packed, code);
    column->count++;
}

void block_put_buffer(struct buffer *block, struct buffer *part)
{
    /* A large part is not copied, which would hold it twice. */
    if (part->size > block->size && buffer_reserve(part, block->size)) {
        struct buffer head = *block;

        memmove(part->data + head.size, part->data, part->size);
        if (head.size > 0)
            memcpy(part->data, head.data, head.size);
        part->size += head.size;
        *block = *part;
        *part = head;
    } else {
        buffer_append(block, part->data, part->size);
    }
    block->failed |= part->failed;
    buffer_free(part);
}

void block_put_columns(struct buffer *block, struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        varint_put(block, columns[i].count);
        varint_put(block, columns[i].as_differences);
        block_put_buffer(block, &columns[i].packed);
    }
}

static void put_float(struct buffer *out, double value)
{
    float single = isnan(value) ? NAN : (float)CLAMP(value, -FLT_MAX, FLT_MAX);
    uint32_t bits;

    memcpy(&bits, &single, sizeof(bits));
    unsigned char bytes[] = {bits & 0xff, bits >> 8 & 0xff, bits >> 16 & 0xff, bits >> 24};
    buffer_append(out, bytes, sizeof(bytes));
}

struct joined_step {
    size_t after; /* the index of the first point that is not part of it */
    double mean, low, high;
};

/* Joins the points from `first` that are equal, or that together last at most `longest_ns`. */
static struct joined_step join_steps(const point_array *points, size_t first, int64_t longest_ns,
                                     int64_t end_ns)
{
    const struct point *items = points->items;
    struct joined_step step = {first, items[first].value, items[first].value, items[first].value};
    double area = 0, length = 0;

    for (; step.after < points->count; step.after++) {
        double value = items[step.after].value;
        int64_t until_ns = step.after + 1 < points->count ? items[step.after + 1].time_ns : end_ns;
        bool is_same = isnan(value) || (value == step.low && value == step.high);

        if (!isnan(value) != !isnan(step.low) ||
            (!is_same && until_ns - items[first].time_ns > longest_ns))
            break;
        area += value * (double)(until_ns - items[step.after].time_ns);
        length += (double)(until_ns - items[step.after].time_ns);
        step.low = value < step.low ? value : step.low;
        step.high = value > step.high ? value : step.high;
    }
    if (step.low < step.high && length > 0)
        step.mean = area / length;
    return step;
}

void block_put_steps(struct buffer *block, const point_array *points, struct step_limits limits)
{
    struct column times = {.as_differences = true};
    struct buffer means = {0}, extremes[2] = {{0}};
    int64_t grain_ns = MAX(limits.grain_ns, 1);
    bool joins = points->count > 3 * limits.most; /* a joined step has three values */
    int64_t end_ns = points->count ? points->items[points->count - 1].time_ns + limits.tail_ns : 0;
    int64_t longest_ns = joins ? (end_ns - points->items[0].time_ns) / (int64_t)limits.most : -1;

    for (size_t i = 0; i < points->count;) {
        struct joined_step step = join_steps(points, i, longest_ns, end_ns);

        column_add(&times, points->items[i].time_ns / grain_ns);
        put_float(&means, step.mean);
        if (joins) {
            put_float(&extremes[0], step.low);
            put_float(&extremes[1], step.high);
        }
        i = step.after;
    }
    column_add(&times, end_ns / grain_ns);
    varint_put(block, (uint64_t)grain_ns);
    block_put_columns(block, &times, 1);
    block_put_buffer(block, &means);
    varint_put(block, joins);
    block_put_buffer(block, &extremes[0]);
    block_put_buffer(block, &extremes[1]);
}

uint32_t text_table_add(struct text_table *table, const char *text)
{
    struct buffer *texts = &table->texts;
    size_t start = texts->size;

    if (!text)
        return NO_ID;
    text_append_plain(texts, text);
    buffer_putc(texts, '\n');
    if (texts->failed)
        return NO_ID;

    size_t size = texts->size - start;
    uint64_t *id =
        map_ensure(&table->by_hash, hash_bytes(texts->data + start, size), table->starts.count);
    if (id && *id < table->starts.count &&
        memcmp(texts->data + table->starts.items[*id], texts->data + start, size) == 0) {
        texts->size = start;
        return (uint32_t)*id;
    }
    texts->failed = !id || !ARRAY_PUSH(&table->starts, start);
    return texts->failed ? NO_ID : (uint32_t)table->starts.count - 1;
}

uint32_t text_table_add_rare(struct text_table *table, const char *text)
{
    if (table->by_hash.count >= REMEMBERED_TEXTS)
        map_clear(&table->by_hash);
    return text_table_add(table, text);
}

void block_put_texts(struct buffer *block, struct text_table *table)
{
    struct column sizes = {0};

    for (size_t i = 0; i < table->starts.count; i++) {
        size_t end = i + 1 < table->starts.count ? table->starts.items[i + 1] : table->texts.size;
        column_add(&sizes, (int64_t)(end - table->starts.items[i] - 1));
    }
    ARRAY_FREE(&table->starts);
    map_free(&table->by_hash);
    block_put_columns(block, &sizes, 1);
    block_put_buffer(block, &table->texts);
}
