/* Parts of files that one process has mapped more than once, which its resident size counts anew.
 */
#ifndef RUNCHART_RECORD_MEMORY_REPEATS_H
#define RUNCHART_RECORD_MEMORY_REPEATS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct repeats {
    int64_t first_bytes; /* the size of those parts */
    int64_t extra_bytes; /* the size of their second and later mappings */
};

/* From the text of /proc/PID/maps. False if memory ran out. */
bool repeats_parse(const char *maps, struct repeats *out);

/* Walks no page tables, so it costs little however large the process is. */
bool repeats_read(int proc, pid_t pid, struct repeats *out);

#endif
