/* What a track is called in a legend or beside a row: "GPU 1", "node2 rank 3", "app: worker". */
#ifndef RUNCHART_ANALYZE_SERIES_TRACK_LABEL_H
#define RUNCHART_ANALYZE_SERIES_TRACK_LABEL_H

#include "model/run.h"

/* Appends raw text. NO_ID is the run itself. */
void track_append_label(struct buffer *out, const struct run *run, uint32_t track, bool with_host);

bool run_has_many_hosts(const struct run *run);

#endif
