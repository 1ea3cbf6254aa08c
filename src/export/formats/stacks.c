#include "export/formats/stacks.h"

#include <string.h>

static int refuse_event(const struct run *run, const char *wanted, struct error *err)
{
    struct buffer names = {0};

    ARRAY_EACH(event, &run->events)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", event->name);
    error_describe(err, "the profile has no event '%s', only %s", wanted, buffer_text(&names));
    buffer_free(&names);
    return -EINVAL;
}

int stacks_choose(const struct run *run, const struct export_options *options, uint32_t *event,
                  struct call_tree *tree, struct error *err)
{
    struct profile_filter filter = profile_whole(run);

    *tree = (struct call_tree){0};
    if (run->stack_samples.count == 0)
        return error_set(err, -EINVAL, "the run has no stack samples; record it with --profile");
    while (options->event && strcmp(run->events.items[filter.event].name, options->event) != 0)
        if (++filter.event == run->events.count)
            return refuse_event(run, options->event, err);
    *event = filter.event;
    if (call_tree_build(run, filter, true, tree) < 0)
        return error_no_memory(err);
    if (tree->nodes.count > 0)
        return 0;
    call_tree_free(tree);
    return error_set(err, -EINVAL, "no stack sample of '%s' lies in that part of the run",
                     run->events.items[filter.event].name);
}
