#include "export/formats/stacks.h"

int stacks_gather(const struct run *run, struct call_tree *tree, struct error *err)
{
    struct profile_filter filter = profile_whole(run);

    *tree = (struct call_tree){0};
    if (run->stack_samples.count == 0)
        return error_set(err, -EINVAL, "the run has no stack samples; record it with --profile");
    if (call_tree_build(run, filter, true, tree) < 0)
        return error_no_memory(err);
    if (tree->nodes.count > 0)
        return 0;
    call_tree_free(tree);
    return error_set(err, -EINVAL, "no stack sample of '%s' lies in that part of the run",
                     run->events.items[filter.event].name);
}
