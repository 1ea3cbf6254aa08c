/* BPF stamps events with the kernel's own clock, from which a time namespace's differs. */
#ifndef RUNCHART_RECORD_CAPTURE_BPF_KERNEL_CLOCK_H
#define RUNCHART_RECORD_CAPTURE_BPF_KERNEL_CLOCK_H

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"

/* What to add to such a stamp to put it on the clock of clock_now_ns. */
static inline int64_t kernel_clock_offset_ns(void)
{
    char text[128];
    const char *cursor = text;
    int64_t offset[2];

    if (file_read_small(AT_FDCWD, "/proc/self/timens_offsets", text, sizeof(text)) <= 0)
        return 0;
    scan_skip_words(&cursor, 1); /* the first line is the monotonic clock's */
    return scan_ints(&cursor, offset, 2) == 2 ? offset[0] * NS_PER_S + offset[1] : 0;
}

#endif
