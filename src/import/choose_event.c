#include "import/choose_event.h"

#include <string.h>

#include "base/text.h"

/* One of that very name, or else the only one that adds perf's modifiers to it; or NO_ID. */
static uint32_t find_event(const struct run *run, const char *wanted)
{
    uint32_t found = NO_ID;
    size_t matches = 0, length = strlen(wanted);

    for (uint32_t id = 0; id < run->events.count; id++) {
        const char *name = run->events.items[id].name;

        if (!text_starts_with(name, wanted))
            continue;
        if (name[length] == '\0')
            return id;
        if (name[length] == ':' || name[length] == '/') {
            found = id;
            matches++;
        }
    }
    return matches == 1 ? found : NO_ID;
}

static int refuse_event(const struct run *run, const char *wanted, struct error *err)
{
    struct buffer names = {0};

    ARRAY_EACH(event, &run->events)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", event->name);
    error_describe(err, "the profile has no event '%s', only %s", wanted, buffer_text(&names));
    buffer_free(&names);
    return -EINVAL;
}

int run_choose_event(struct run *run, const char *name, struct error *err)
{
    uint32_t chosen = find_event(run, name);

    if (chosen == NO_ID)
        return refuse_event(run, name, err);
    struct profile_event event = run->events.items[chosen];

    memmove(run->events.items + 1, run->events.items, chosen * sizeof(event));
    run->events.items[0] = event;
    ARRAY_EACH(sample, &run->stack_samples)
        sample->event = sample->event == chosen ? 0 : sample->event + (sample->event < chosen);
    return 0;
}
