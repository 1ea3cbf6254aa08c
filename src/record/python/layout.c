#include "record/python/layout.h"

#include <string.h>

#define TABLE_COOKIE "xdebugpy"

enum {
    FIRST_WITH_TABLE = 13,
    TABLE_FREE_THREADED_AT = 16,
    TABLE_BYTES = 1024,
    MOST_OFFSET = 1 << 20,
};

struct known_layout {
    struct layout offsets;  /* from the version's headers */
    struct layout in_table; /* where the interpreter's own table has each offset, or 0 */
};

static const struct known_layout known_layouts[] = {
#include "record/python/layouts.inc"
};

static bool take_from_table(const unsigned char *table, int32_t at, int32_t *offset)
{
    uint64_t value = word_at(table, at);

    if (at != 0 && value < MOST_OFFSET)
        *offset = (int32_t)value;
    return at == 0 || value < MOST_OFFSET;
}

/* The fields that are taken from a copy of their struct must lie within that copy. */
static bool fits_copies(const struct layout *layout)
{
    const int32_t copied[] = {
        layout->thread_next,     layout->thread_interpreter, layout->thread_pthread,
        layout->thread_tid,      layout->thread_frame,       layout->thread_chunk,
        layout->frame_previous,  layout->frame_code,         layout->frame_position,
        layout->frame_owner,     layout->frame_copy_index,   layout->frame_locals,
        layout->code_file,       layout->code_name,          layout->code_first_line,
        layout->code_lines,      layout->code_bytecode,      layout->code_copies,
        layout->object_type,     layout->text_length,        layout->text_state,
        layout->text_ascii_data,
    };

    for (size_t i = 0; i < COUNT_OF(copied); i++)
        if (copied[i] > LAYOUT_STRUCT_BYTES - WORD_BYTES)
            return false;
    return true;
}

bool layout_find(struct remote *remote, uint64_t runtime, int minor, struct layout *out)
{
    unsigned char table[TABLE_BYTES] = {0};

    if (minor >= FIRST_WITH_TABLE && (!remote_read(remote, runtime, table, sizeof(table)) ||
                                      memcmp(table, TABLE_COOKIE, strlen(TABLE_COOKIE)) != 0))
        return false;
    for (size_t i = 0; i < COUNT_OF(known_layouts); i++) {
        const struct known_layout *known = &known_layouts[i];
        bool sound = true;

        if (known->offsets.minor != minor ||
            known->offsets.free_threaded != (word_at(table, TABLE_FREE_THREADED_AT) != 0))
            continue;
        *out = known->offsets;
#define TAKE(name) sound &= take_from_table(table, known->in_table.name, &out->name);
        LAYOUT_FIELDS(TAKE)
#undef TAKE
        return sound && fits_copies(out);
    }
    return false;
}
