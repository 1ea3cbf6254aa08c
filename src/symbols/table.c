#include "symbols/table.h"

#include <string.h>

#ifdef HAVE_LIBIBERTY
#define HAVE_DECL_BASENAME 1
#include <demangle.h>
#endif

char *symbol_demangle(const char *name)
{
#ifdef HAVE_LIBIBERTY
    if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
        return cplus_demangle(name, DMGL_AUTO);
#endif
    (void)name;
    return NULL;
}

bool symbol_table_add(struct symbol_table *table, struct symbol symbol)
{
    table->sorted = false;
    return ARRAY_PUSH(&table->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;

    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : strcmp(b->name, a->name);
}

/* A versioned symbol is "memcpy@@GLIBC_2.14". */
static void make_readable(struct symbol_table *table, struct symbol *symbol)
{
    const char *version = strchr(symbol->name, '@');
    const char *name = symbol->name;

    if (version && version != name)
        name = pool_add(&table->names, name, (size_t)(version - name));
    char *demangled = name ? symbol_demangle(name) : NULL;
    if (demangled)
        name = pool_add_text(&table->names, demangled);
    free(demangled);
    symbol->name = name ? name : symbol->name;
    symbol->readable = true;
}

const char *symbol_table_find(struct symbol_table *table, uint64_t address)
{
    size_t low = 0, high = table->symbols.count;

    if (!table->sorted)
        ARRAY_SORT(&table->symbols, compare_symbols);
    table->sorted = true;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || address >= table->symbols.items[low - 1].end)
        return NULL;
    struct symbol *symbol = &table->symbols.items[low - 1];
    if (!symbol->readable)
        make_readable(table, symbol);
    return symbol->name;
}

/* Reads a hexadecimal number and the blank that must follow it. */
static bool scan_hex_field(const char **cursor, uint64_t *out)
{
    char *end;

    if (!**cursor || !strchr("0123456789abcdefABCDEF", **cursor))
        return false;
    *out = strtoull(*cursor, &end, 16);
    *cursor = end + (*end == ' ');
    return *end == ' ';
}

size_t symbol_table_add_jit_map(struct symbol_table *table, const char *text)
{
    const char *line = text;

    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        /* Code may be compiled into the place of older code, so that later lines outrank. */
        struct symbol symbol = {.rank = (uint32_t)table->symbols.count, .readable = true};
        uint64_t size;
        if (!scan_hex_field(&line, &symbol.start) || !scan_hex_field(&line, &size))
            continue;
        symbol.end = symbol.start + size;
        symbol.name = pool_add(&table->names, line, (size_t)(end - line));
        if (symbol.name)
            symbol_table_add(table, symbol);
    }
    return (size_t)(line - text);
}

void symbol_table_add_listing(struct symbol_table *table, const char *text)
{
    for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        struct symbol symbol = {.end = UINT64_MAX};
        /* The kernel prints zeros for those who may not see its addresses. */
        if (!scan_hex_field(&line, &symbol.start) || symbol.start == 0 || end - line < 3 ||
            !strchr("tTwW", line[0]))
            continue;
        symbol.rank = line[2] != '_';
        symbol.name = pool_add(&table->names, line + 2, strcspn(line + 2, "\t\n"));
        if (symbol.name)
            symbol_table_add(table, symbol);
    }
}

void symbol_table_free(struct symbol_table *table)
{
    ARRAY_FREE(&table->symbols);
    pool_free(&table->names);
}
