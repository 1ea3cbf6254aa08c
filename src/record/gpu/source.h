/* GPUs in a recording. It never fails one, and adds nothing where there is no GPU. */
#ifndef RUNCHART_RECORD_GPU_SOURCE_H
#define RUNCHART_RECORD_GPU_SOURCE_H

#include "record/session/session.h"

extern const struct source gpu_source;

#endif
