#include "support.h"

#include "base/map.h"

uint64_t random_next(uint64_t *seed)
{
    *seed += 0x2545f4914f6cdd1du;
    return hash_number(*seed);
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return random_next(seed) % limit;
}
