/* The list of everything that goes into a recording, and calling its hooks. */
#ifndef RUNCHART_RECORD_SOURCES_H
#define RUNCHART_RECORD_SOURCES_H

#include "record/session/session.h"

enum {
    MOST_SOURCES = 12
};

/* A zeroed one has none open. */
struct sources {
    struct open_source {
        const struct source *source;
        void *state;
    } items[MOST_SOURCES];
    size_t count;
};

int sources_open(struct sources *sources, struct session *session, struct error *err);
int sources_attach(struct sources *sources, struct error *err);
void sources_launched(struct sources *sources);
void sources_tick(struct sources *sources, int64_t now_ns);
void sources_process(struct sources *sources, enum process_event event, struct process *process);

/* These go through the list backwards. */
void sources_stop(struct sources *sources);
void sources_close(struct sources *sources);

#endif
