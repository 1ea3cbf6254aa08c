/* Named ranges of addresses. A zeroed table is empty. */
#ifndef RUNCHART_SYMBOLS_TABLE_H
#define RUNCHART_SYMBOLS_TABLE_H

#include "base/array.h"
#include "base/pool.h"

struct symbol {
    uint64_t start, end;
    const char *name;
    uint32_t rank; /* of those with one start, the highest is kept */
    bool readable; /* the name has been demangled */
};

struct symbol_table {
    ARRAY(struct symbol) symbols;
    struct pool names; /* demangled ones, and those that came from text */
    bool sorted;
};

/* The name is not copied. A symbol ends early where the next one starts. False without memory. */
bool symbol_table_add(struct symbol_table *table, struct symbol symbol);

/* The readable name at an address, or NULL. It lasts as long as the table. */
const char *symbol_table_find(struct symbol_table *table, uint64_t address);

/* Adds the whole lines of a JIT compiler's map, "START SIZE NAME". Returns the bytes used. */
size_t symbol_table_add_jit_map(struct symbol_table *table, const char *text);

/* Adds the code in a list as nm and the kernel print it, "ADDRESS TYPE NAME". */
void symbol_table_add_listing(struct symbol_table *table, const char *text);

void symbol_table_free(struct symbol_table *table);

/* A C++ or Rust name without its parameters, for the caller to free. NULL for any other name. */
char *symbol_demangle(const char *name);

#endif
