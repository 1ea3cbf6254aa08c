/* Quantities as people read them. Use as printf("%s", units_bytes(size).text). */
#ifndef RUNCHART_BASE_UNITS_H
#define RUNCHART_BASE_UNITS_H

#include <stdint.h>

#define KIB INT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

struct quantity {
    char text[32];
};

struct quantity units_bytes(double bytes);  /* "512 B", "1.50 GiB"; "n/a" for NaN */
struct quantity units_duration(int64_t ns); /* "850 µs", "12.4 s", "3m 05s", "2h 10m" */
struct quantity units_count(int64_t count); /* "5,001" */
struct quantity units_number(double value); /* three digits or all whole ones; "n/a" for NaN */

#endif
