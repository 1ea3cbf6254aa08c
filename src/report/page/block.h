/* The encodings of the page's data, which web/data/decode.js reads. Failures set a buffer's
 * `failed`. */
#ifndef RUNCHART_REPORT_PAGE_BLOCK_H
#define RUNCHART_REPORT_PAGE_BLOCK_H

#include "analyze/series/curve.h"

/* Integers, any of which may be UNKNOWN. A zeroed column is empty. */
struct column {
    bool as_differences; /* for values that lie near the one before */
    struct buffer packed;
    size_t count;
    int64_t previous;
};

void column_add(struct column *column, int64_t value);

static inline void column_add_id(struct column *column, uint32_t id)
{
    column_add(column, id == NO_ID ? UNKNOWN : id);
}

/* Each appends what it is given, and frees it. */
void block_put_buffer(struct buffer *block, struct buffer *part);
void block_put_columns(struct buffer *block, struct column *columns, size_t count);

struct step_limits {
    size_t most;      /* joined steps */
    int64_t grain_ns; /* times are rounded down to this; 0 for none */
    int64_t tail_ns;  /* how long the last reading lasts */
};

/*
 * Appends a curve. If that takes less room, neighbouring steps are joined, each with its mean,
 * least and greatest value. A known step never joins an unknown one.
 */
void block_put_steps(struct buffer *block, const point_array *points, struct step_limits limits);

/* Distinct texts, made printable and numbered from 0. A zeroed table is empty. */
struct text_table {
    struct buffer texts; /* each followed by a newline */
    ARRAY(size_t) starts;
    struct map by_hash;
};

/* NO_ID for NULL. */
uint32_t text_table_add(struct text_table *table, const char *text);

/* The same for texts that mostly differ. A repeat of a much earlier text may get a new number. */
uint32_t text_table_add_rare(struct text_table *table, const char *text);

/* Appends the table, and frees it. */
void block_put_texts(struct buffer *block, struct text_table *table);

#endif
