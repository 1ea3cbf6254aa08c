#include "record/sources.h"

#include "record/environment/environment.h"
#include "record/gpu/source.h"
#include "record/profile/profile.h"
#include "record/python/source.h"
#include "record/sampler/sampler.h"

extern const struct source host_source, cgroup_source, messages_source, relay_source;

/* The sampler first, so that the others see its work; the relay after the socket that it uses. */
static const struct source *const all_sources[] = {
#ifndef RUNCHART_POSIX
    &sampler_source,     &host_source,     &cgroup_source, &gpu_source,     &python_source,
#endif
    &environment_source, &messages_source, &relay_source,  &profile_source,
};

_Static_assert(COUNT_OF(all_sources) <= MOST_SOURCES, "raise MOST_SOURCES");

int sources_open(struct sources *sources, struct session *session, struct error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < COUNT_OF(all_sources); i++) {
        void *state = NULL;
        rc = all_sources[i]->open(session, &state, err);
        if (state)
            sources->items[sources->count++] = (struct open_source){all_sources[i], state};
    }
    return rc;
}

int sources_attach(struct sources *sources, struct error *err)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < sources->count; i++)
        if (sources->items[i].source->attach)
            rc = sources->items[i].source->attach(sources->items[i].state, err);
    return rc;
}

void sources_launched(struct sources *sources)
{
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i].source->launched)
            sources->items[i].source->launched(sources->items[i].state);
}

void sources_tick(struct sources *sources, int64_t now_ns)
{
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i].source->tick)
            sources->items[i].source->tick(sources->items[i].state, now_ns);
}

void sources_process(struct sources *sources, enum process_event event, struct process *process)
{

    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i].source->process)
            sources->items[i].source->process(sources->items[i].state, event, process);
}

void sources_stop(struct sources *sources)
{
    for (size_t i = sources->count; i-- > 0;)
        if (sources->items[i].source->stop)
            sources->items[i].source->stop(sources->items[i].state);
}

void sources_close(struct sources *sources)
{
    while (sources->count > 0) {
        const struct open_source *last = &sources->items[--sources->count];
        if (last->source->close)
            last->source->close(last->state);
    }
}
