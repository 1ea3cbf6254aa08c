/* Signals and exit statuses in words. */
#ifndef RUNCHART_ANALYZE_TASKS_SIGNALS_H
#define RUNCHART_ANALYZE_TASKS_SIGNALS_H

#include <stdbool.h>

#include "base/units.h"

/* "SIGSEGV", or "signal 40" for one without a name. */
struct quantity signal_name(int64_t signal);

/* "exit 2" or "SIGKILL"; empty if neither is known. Pass a negative number for unknown. */
struct quantity status_name(int64_t exit_code, int64_t signal);

/* A request to stop, which is often how a parent tidies up. */
bool signal_is_request(int signal);

#endif
