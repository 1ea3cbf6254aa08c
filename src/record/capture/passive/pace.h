/* How often the passive tier looks: without pause while processes come and go, and ever less after.
 */
#ifndef RUNCHART_RECORD_CAPTURE_PASSIVE_PACE_H
#define RUNCHART_RECORD_CAPTURE_PASSIVE_PACE_H

#include <stdbool.h>
#include <stdint.h>

struct pace {
    int64_t active_ns;  /* when a process of the run last started or ended */
    int64_t updated_ns; /* of the credit */
    int64_t credit_ns;  /* the time that may yet go on exec notices that prove to be of strangers */
};

struct pace pace_start(int64_t now_ns);

/* What a look found of the run's processes, and how long it took. */
struct look_result {
    unsigned starts, execs, ends;
    bool on_notice;
    int64_t began_ns, ended_ns;
    int64_t late_ns; /* how long after it was due it began, if the recorder was held up; or 0 */
};
void pace_note_look(struct pace *pace, const struct look_result *look);

/* Whether exec notices are worth waking for. */
bool pace_heeds_notices(const struct pace *pace);

int64_t pace_pause_ns(const struct pace *pace, int64_t now_ns, bool has_notices);

#endif
