#include "report/live/listing.h"

#include <inttypes.h>
#include <string.h>

#include "report/live/wait_words.h"

/* Looks in the pid, the name, the arguments, what it waits for, and its Python line. */
static bool matches(const struct moment *moment, const struct row *row, const char *search,
                    struct buffer *text)
{
    const struct task *task = row->task;
    const struct python_line *line = moment_python_line(moment, row);

    buffer_clear(text);
    if (known(task->pid))
        buffer_printf(text, "%" PRId64 "\n", task->pid);
    buffer_printf(text, "%s\n", task->name);
    for (size_t at = 0; at < task->argv_size; at += strlen(task->argv + at) + 1)
        buffer_printf(text, "%s ", task->argv + at);
    if (row->wait && row->wait->kind != WAIT_CHILD) {
        buffer_printf(text, "\n%s\n", row->wait->on ? row->wait->on : "");
        say_row_briefly(text, moment, row);
    }
    buffer_putc(text, '\n');
    if (line)
        say_python_line(text, line);
    return strcasestr(buffer_text(text), search) != NULL;
}

/* Fills `listed`, which is by row. */
static bool choose(struct listing *listing, const struct moment *moment, bool *listed)
{
    const char *search = buffer_text(&listing->search);
    struct buffer text = {0};

    for (size_t i = moment->rows.count; i-- > 0;) {
        const struct row *row = &moment->rows.items[i];

        listed[i] = listed[i] || !*search || matches(moment, row, search, &text);
        if (listed[i] && row->parent && listing->order == ORDER_TREE)
            listed[row->parent - moment->rows.items] = true;
    }
    bool ok = !text.failed;
    buffer_free(&text);
    return ok;
}

static void list_tree(struct listing *listing, const struct moment *moment, const bool *listed)
{
    size_t depth = 0;

    for (const struct row *row = moment->first_root; row;) {
        bool is_listed = listed[row - moment->rows.items];
        bool is_folded =
            row->first_child && listing->search.size == 0 && map_find(&listing->folded, row->id);

        if (is_listed)
            listing->entries.items[listing->entries.count++] =
                (struct entry){row, depth, is_folded};
        if (is_listed && !is_folded && row->first_child) {
            row = row->first_child;
            depth++;
            continue;
        }
        for (; !row->next_sibling && row->parent; depth--)
            row = row->parent;
        row = row->next_sibling;
    }
}

static double size_of(enum order order, const struct moment *moment, const struct row *row)
{
    /* Parents have waited longest of all, which tells nothing. */
    bool waits = row->wait && row->wait->kind != WAIT_CHILD;
    double size = order == ORDER_CPU      ? row->own.cores
                  : order == ORDER_MEMORY ? row->own.memory_bytes
                  : order == ORDER_GPU    ? row->own.gpu_memory_bytes
                  : waits                 ? known_to_double(moment_waited_ns(moment, row))
                                          : NAN;

    return isnan(size) ? -1 : size;
}

static int by_size(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->row->id, b->row->id);
}

static void list_sorted(struct listing *listing, const struct moment *moment, const bool *listed)
{
    ARRAY_EACH(row, &moment->rows)
        if (listed[row - moment->rows.items])
            listing->entries.items[listing->entries.count++] =
                (struct entry){row, .size = size_of(listing->order, moment, row)};
    ARRAY_SORT(&listing->entries, by_size);
}

bool listing_fill(struct listing *listing, const struct moment *moment)
{
    bool *listed = calloc(moment->rows.count + 1, sizeof(*listed));
    bool ok = listed && ARRAY_RESERVE(&listing->entries, moment->rows.count) &&
              choose(listing, moment, listed);

    listing->entries.count = 0;
    if (ok)
        (listing->order == ORDER_TREE ? list_tree : list_sorted)(listing, moment, listed);
    free(listed);
    return ok;
}

const struct entry *listing_find(const struct listing *listing, const struct moment *moment,
                                 uint32_t task)
{
    for (; task != NO_ID; task = moment->history->run->tasks.items[task].parent)
        ARRAY_EACH(entry, &listing->entries)
            if (entry->row->id == task)
                return entry;
    return NULL;
}

void listing_free(struct listing *listing)
{
    buffer_free(&listing->search);
    map_free(&listing->folded);
    ARRAY_FREE(&listing->entries);
}
