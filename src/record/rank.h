/* What a launcher such as mpirun says about this process. */
#ifndef RUNCHART_RECORD_RANK_H
#define RUNCHART_RECORD_RANK_H

#include <stdbool.h>
#include <stdint.h>

struct rank {
    const char *launcher;  /* NULL outside one */
    int64_t number, count; /* or UNKNOWN */
};

/* Where launchers nest, the innermost's. */
struct rank rank_from_environment(void);

/* False also where the launcher does not say. */
bool rank_shares_its_host(const struct rank *rank);

#endif
