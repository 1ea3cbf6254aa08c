/*
 * V8's CPU profile, whatever holds it: a tree of calls, and samples that each name a node and come
 * some time after the one before. The parts may be added in any order.
 */
#ifndef RUNCHART_IMPORT_FORMATS_PROFILE_V8_SAMPLES_H
#define RUNCHART_IMPORT_FORMATS_PROFILE_V8_SAMPLES_H

#include "base/clock.h"
#include "import/source/input.h"

#define V8_LONGEST_DELTA_NS (NS_PER_S * 86400) /* in a profile that does not state its end */

struct v8_call {
    const char *function, *url; /* either may be empty or NULL */
    int64_t line;               /* from 0; or below it, or UNKNOWN */
    int64_t hit_count;          /* used only if there are no samples; or UNKNOWN */
};

/* Fill in the first two, and zero the rest. Functions return zero or a negative errno. */
struct v8_samples {
    struct input *in;
    struct run_writer *out;
    ARRAY(struct v8_node) nodes;
    struct map node_by_id;
    ARRAY(uint32_t) sampled; /* nodes */
    ARRAY(int64_t) deltas_ns;
    struct buffer module;
};

int v8_add_call(struct v8_samples *v8, int64_t id, const struct v8_call *call, struct error *err);
int v8_add_child(struct v8_samples *v8, int64_t parent_id, int64_t child_id, struct error *err);
int v8_add_sample(struct v8_samples *v8, int64_t id, struct error *err);
int v8_add_delta(struct v8_samples *v8, int64_t delta_ns, struct error *err);

struct v8_span {
    int64_t start_ns;    /* from which the first delta counts */
    int64_t end_ns;      /* or UNKNOWN */
    const char *program; /* for the samples, or NULL */
};

/* Writes the samples as the event "wall". Each weighs the time until the next. */
int v8_write_samples(struct v8_samples *v8, struct v8_span span, struct error *err);
void v8_samples_release(struct v8_samples *v8);

#endif
