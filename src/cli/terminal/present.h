/* What `record` tells the user while the command runs, and once it has ended. */
#ifndef RUNCHART_CLI_TERMINAL_PRESENT_H
#define RUNCHART_CLI_TERMINAL_PRESENT_H

#include "record/recorder.h"

/* For record_options.say. What stderr has no room for just then is kept for the end. */
void present_message(enum say_level level, const char *text);

/* Writes the report, unless that is NULL, and prints the summary. Whatever happens, it returns. */
void present_recording(const struct record_result *result, const char *report, bool quiet);

#endif
