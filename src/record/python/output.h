/*
 * The sampler's way into the recording. A read of a process can hang, in swap or on a network
 * disk, so the recording may end without waiting for the sampler's thread, and shut this first.
 */
#ifndef RUNCHART_RECORD_PYTHON_OUTPUT_H
#define RUNCHART_RECORD_PYTHON_OUTPUT_H

#include <pthread.h>

#include "model/writer.h"

struct python_output {
    pthread_mutex_t lock;
    struct run_writer *writer; /* NULL once it is shut */
    uint32_t stack_count;
};

uint32_t python_output_line(struct python_output *output, const struct python_line *line);
uint32_t python_output_stack(struct python_output *output, uint32_t caller, uint32_t line);
void python_output_sample(struct python_output *output, const struct python_sample *sample);
void python_output_fact(struct python_output *output, const char *key, const char *value);
void python_output_warn(struct python_output *output, const char *sentence);
void python_output_shut(struct python_output *output);

#endif
