#include "import/formats/time_range.h"

#include "base/array.h"

static int by_time(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

struct time_range time_range_of(int64_t *times_ns, size_t count, int64_t longest_pause_ns)
{
    size_t low = count / 2, high = low;

    qsort(times_ns, count, sizeof(*times_ns), by_time);
    for (;;) {
        int64_t extent_ns = times_ns[high] - times_ns[low];

        if (low > 0 &&
            !pause_is_impossible(times_ns[low] - times_ns[low - 1], longest_pause_ns, extent_ns))
            low--;
        else if (high + 1 < count && !pause_is_impossible(times_ns[high + 1] - times_ns[high],
                                                          longest_pause_ns, extent_ns))
            high++;
        else
            return (struct time_range){times_ns[low], times_ns[high]};
    }
}

bool time_range_admits(struct time_range range, int64_t time_ns, int64_t longest_pause_ns)
{
    return !pause_is_impossible(MAX(range.first_ns - time_ns, time_ns - range.last_ns),
                                longest_pause_ns, range.last_ns - range.first_ns);
}
