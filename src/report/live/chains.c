#include "report/live/chains.h"

#include "base/units.h"
#include "report/live/wait_words.h"

enum {
    MOST_LINKS = 8
};

struct chain {
    const struct row *rows[MOST_LINKS];
    size_t count;
    bool is_circle; /* the last waits for one of the others */
    enum wait_weight weight;
};

static enum wait_weight weight_of(const struct moment *moment, const struct row *row)
{
    if (!row->wait || row->own.cores >= IDLE_CORES)
        return WEIGHT_NONE;
    return wait_weigh(row->wait->kind, moment_waited_ns(moment, row), moment->levels.cores);
}

static bool has_row(const struct chain *chain, const struct row *row)
{
    for (size_t i = 0; i < chain->count; i++)
        if (chain->rows[i] == row)
            return true;
    return false;
}

static struct chain chain_from(const struct moment *moment, const struct row *row)
{
    struct chain chain = {0};

    for (; row && chain.count < MOST_LINKS && !chain.is_circle; row = moment_awaited(moment, row)) {
        chain.rows[chain.count++] = row;
        chain.weight = MAX(chain.weight, weight_of(moment, row));
        chain.is_circle = has_row(&chain, moment_awaited(moment, row));
    }
    return chain;
}

static void say(struct buffer *out, const struct moment *moment, const struct chain *chain)
{
    for (size_t i = 0; i < chain->count; i++) {
        if (i == 0)
            say_process(out, chain->rows[i]->task);
        buffer_puts(out, i == 0 ? " " : ", which ");
        say_row_waits(out, moment, chain->rows[i], i == 0);
    }
    buffer_puts(out, chain->is_circle ? ". They wait for each other." : ".");
}

void chain_append(struct buffer *out, const struct moment *moment, const struct row *first)
{
    struct chain chain = chain_from(moment, first);

    say(out, moment, &chain);
}

/* Of equal weight the longer, since it tells the shorter too; then the one that has waited longer.
 */
static bool matters_more(const struct chain *a, const struct chain *b)
{
    if (a->weight != b->weight)
        return a->weight > b->weight;
    if (a->count != b->count)
        return a->count > b->count;
    return a->rows[0]->wait->start_ns < b->rows[0]->wait->start_ns;
}

/* Each of a queue for a lock, say, but not two that read different pipes. */
static bool wait_alike(const struct row *a, const struct row *b)
{
    return a->wait->kind == b->wait->kind && a->wait->on == b->wait->on &&
           a->wait->other_task == b->wait->other_task &&
           a->wait->outsider_pid == b->wait->outsider_pid;
}

/* Weights are by row. Takes away those of the chain and its like, and returns how many are like. */
static int64_t mark_as_told(const struct moment *moment, const struct chain *chain,
                            enum wait_weight *weights)
{
    int64_t like_count = 0;

    for (size_t i = 0; i < chain->count; i++)
        weights[chain->rows[i] - moment->rows.items] = WEIGHT_NONE;
    for (size_t i = 0; i < moment->rows.count; i++) {
        if (weights[i] != WEIGHT_NONE && wait_alike(&moment->rows.items[i], chain->rows[0])) {
            weights[i] = WEIGHT_NONE;
            like_count++;
        }
    }
    return like_count;
}

static struct chain best_chain(const struct moment *moment, const enum wait_weight *weights,
                               enum wait_weight least)
{
    struct chain best = {0};

    for (size_t i = 0; i < moment->rows.count; i++) {
        if (weights[i] < least)
            continue;
        struct chain chain = chain_from(moment, &moment->rows.items[i]);
        if (best.count == 0 || matters_more(&chain, &best))
            best = chain;
    }
    return best;
}

void chains_append(struct buffer *out, const struct moment *moment, size_t most)
{
    enum wait_weight *weights = calloc(moment->rows.count + 1, sizeof(*weights));

    out->failed |= !weights;
    for (size_t i = 0; weights && i < moment->rows.count; i++)
        weights[i] = weight_of(moment, &moment->rows.items[i]);
    for (size_t told = 0; weights && told < most; told++) {
        struct chain chain = best_chain(moment, weights, told > 0 ? WEIGHT_INPUT : WEIGHT_ROUTINE);
        if (chain.count == 0)
            break;
        int64_t like_count = mark_as_told(moment, &chain, weights);

        say(out, moment, &chain);
        if (like_count > 0)
            buffer_printf(out, " %s more wait%s like it.", units_count(like_count).text,
                          like_count == 1 ? "s" : "");
        buffer_putc(out, '\0');
    }
    free(weights);
}
