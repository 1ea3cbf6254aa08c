#include "record/capture/passive/pace.h"

#include "base/array.h"
#include "base/clock.h"

/* A subshell lives for about twice as long. */
#define SHORTEST_PAUSE_NS (150 * NS_PER_US)
#define LONGEST_PAUSE_NS (55 * NS_PER_MS)

/* Each tick brings a look, so at the usual interval this one takes no wake-up of its own. */
#define LONGEST_PAUSE_WITH_NOTICES_NS (125 * NS_PER_MS)

/* A pause is this part of the time for which nothing has happened. */
#define QUIET_TIME_DIVISOR 4

/* Strangers' notices may take 0.05% of a core, and more while the run starts processes itself. */
#define CREDIT_DIVISOR 2000
#define CREDIT_PER_START_NS (400 * NS_PER_US)
#define MOST_CREDIT_NS (4 * NS_PER_MS)
#define WAKE_UP_NS (80 * NS_PER_US)

struct pace pace_start(int64_t now_ns)
{
    return (struct pace){now_ns, now_ns, MOST_CREDIT_NS};
}

void pace_note_look(struct pace *pace, const struct look_result *look)
{
    int64_t earned_ns =
        (look->ended_ns - pace->updated_ns) / CREDIT_DIVISOR + look->starts * CREDIT_PER_START_NS;

    pace->credit_ns = MIN(pace->credit_ns + earned_ns, MOST_CREDIT_NS);
    pace->updated_ns = look->ended_ns;
    if (look->starts + look->ends > 0)
        pace->active_ns = look->ended_ns;
    else if (look->on_notice && look->execs == 0)
        pace->credit_ns -= WAKE_UP_NS + MIN(look->ended_ns - look->began_ns, MOST_CREDIT_NS / 10);
}

bool pace_heeds_notices(const struct pace *pace)
{
    return pace->credit_ns > 0;
}

int64_t pace_pause_ns(const struct pace *pace, int64_t now_ns, bool has_notices)
{
    return CLAMP((now_ns - pace->active_ns) / QUIET_TIME_DIVISOR, SHORTEST_PAUSE_NS,
                 has_notices ? LONGEST_PAUSE_WITH_NOTICES_NS : LONGEST_PAUSE_NS);
}
