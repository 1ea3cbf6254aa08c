#include "record/python/output.h"

uint32_t python_output_line(struct python_output *output, const struct python_line *line)
{
    pthread_mutex_lock(&output->lock);
    uint32_t id = output->writer ? writer_python_line(output->writer, line) : NO_ID;
    pthread_mutex_unlock(&output->lock);
    return id;
}

uint32_t python_output_stack(struct python_output *output, uint32_t caller, uint32_t line)
{
    pthread_mutex_lock(&output->lock);
    uint32_t id = output->writer ? writer_python_stack(output->writer, caller, line) : NO_ID;
    pthread_mutex_unlock(&output->lock);
    if (id != NO_ID)
        output->stack_count = MAX(output->stack_count, id + 1);
    return id;
}

void python_output_sample(struct python_output *output, const struct python_sample *sample)
{
    pthread_mutex_lock(&output->lock);
    if (output->writer)
        writer_python_sample(output->writer, sample);
    pthread_mutex_unlock(&output->lock);
}

void python_output_fact(struct python_output *output, const char *key, const char *value)
{
    pthread_mutex_lock(&output->lock);
    if (output->writer)
        writer_fact(output->writer, NO_ID, key, "%s", value);
    pthread_mutex_unlock(&output->lock);
}

void python_output_warn(struct python_output *output, const char *sentence)
{
    pthread_mutex_lock(&output->lock);
    if (output->writer)
        writer_warn(output->writer, "%s", sentence);
    pthread_mutex_unlock(&output->lock);
}

void python_output_shut(struct python_output *output)
{
    pthread_mutex_lock(&output->lock);
    output->writer = NULL;
    pthread_mutex_unlock(&output->lock);
}
