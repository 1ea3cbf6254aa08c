/* Whether a capture tier works here, for `runchart env`. */
#ifndef RUNCHART_RECORD_ENVIRONMENT_CAPTURE_PROBE_H
#define RUNCHART_RECORD_ENVIRONMENT_CAPTURE_PROBE_H

#include "record/capture/capture.h"

/* Tries a tier on a child process that is made for the purpose. Zero, or why it is unavailable. */
int capture_probe(const struct capture *tier, struct error *err);

#endif
