/*
 * Short names for tasks: a process's program with the argument that tells it apart, such as
 * "cc1 src/parser.c", and any other task's name. Labels are raw bytes (see base/text.h).
 */
#ifndef RUNCHART_ANALYZE_TASKS_LABEL_H
#define RUNCHART_ANALYZE_TASKS_LABEL_H

#include "base/buffer.h"
#include "model/run.h"

/* Appends a label that depends on the task alone, and so is the same in every run. */
void task_label(struct buffer *out, const struct task *task);

struct labels;

/* Notes which arguments the runs of each program share. NULL if memory ran out. */
struct labels *labels_new(const struct run *run);
void labels_free(struct labels *labels);

/* As task_label, but prefers an argument in which the program's other processes differ. */
void labels_append(const struct labels *labels, struct buffer *out, uint32_t id);

#endif
