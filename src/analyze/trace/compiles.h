/* The source files, headers and templates that cost a build most, by clang's traces of it. */
#ifndef RUNCHART_ANALYZE_TRACE_COMPILES_H
#define RUNCHART_ANALYZE_TRACE_COMPILES_H

#include "analyze/figures/totals.h"

enum compiled_kind {
    COMPILED_SOURCE,
    COMPILED_HEADER,   /* with those that it includes; none that only a system header includes */
    COMPILED_TEMPLATE, /* whatever its arguments, and with those that it instantiates */
    COMPILED_KIND_COUNT,
};

struct compiled {
    const char *name;
    uint32_t task; /* the longest of its spans */
    int64_t total_ns;
    int64_t count, compile_count;
    uint32_t last_compile;
    bool has_variants; /* a template with several lists of arguments, which `name` leaves out */
};

typedef ARRAY(struct compiled) compiled_array;

/* All zero for a run without compiles. Times are summed over them. */
struct compiles {
    int64_t count, total_ns;
    int64_t front_end_ns, back_end_ns;
    int64_t headers_ns, templates_ns;              /* which may overlap */
    compiled_array costliest[COMPILED_KIND_COUNT]; /* up to TOP_COUNT, largest first */
    struct pool names;
};

bool run_has_compiles(const struct run *run);

/* Zero or -ENOMEM; free it in either case. */
int compiles_add_up(const struct run *run, struct compiles *out);
void compiles_free(struct compiles *compiles);

#endif
