/* Puts a time limit on a blocking call of the main thread that has none of its own, such as waitid.
 */
#ifndef RUNCHART_RECORD_OS_ALARM_H
#define RUNCHART_RECORD_OS_ALARM_H

#include <stdbool.h>
#include <stdint.h>

/* Until alarm_clear, such calls fail with EINTR once every period. False where that cannot be had.
 */
bool alarm_set(int64_t period_ns);
void alarm_clear(void);

#endif
