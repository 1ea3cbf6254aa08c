/* A destination that keeps nothing: the start for one that wants only some of what is written. */
#ifndef RUNCHART_MODEL_DISCARD_H
#define RUNCHART_MODEL_DISCARD_H

#include "model/writer.h"

/* Every id that these give is 0. */
extern const struct run_writer_ops discarding_writer_ops;

#endif
