#include "analyze/figures/hottest.h"

#include <string.h>

#include "base/text.h"

bool hottest_is_function(const char *name)
{
    static const char *const others[HOTTEST_OUTSIDE] = {"(idle)", "(program)",
                                                        "(garbage collector)", "(no stack)"};

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(name, others[i]) == 0)
            return false;
    return true;
}

void hottest_append_name(struct buffer *out, const char *function, const char *module)
{
    buffer_puts(out, function);
    if (module && (text_starts_with(function, "0x") || strcmp(function, "(anonymous)") == 0 ||
                   (*function == '<' && text_ends_with(function, ">") && !strchr(function, ' '))))
        buffer_printf(out, " in %s", text_base_name(module));
}

static struct hot_function *find_function(struct hottest *hottest, uint32_t frame)
{
    for (size_t i = 0; i < hottest->count; i++)
        if (hottest->functions[i].function->frame == frame)
            return &hottest->functions[i];
    return NULL;
}

static void offer_caller(struct hot_function *hot, struct hot_caller caller)
{
    size_t place = hot->caller_count;

    for (; place > 0; place--) {
        struct hot_caller above = hot->callers[place - 1];

        if (above.weight > caller.weight ||
            (above.weight == caller.weight && above.frame < caller.frame))
            break;
        if (place < HOTTEST_CALLERS)
            hot->callers[place] = above;
    }
    if (place < HOTTEST_CALLERS)
        hot->callers[place] = caller;
    hot->caller_count = MIN(hot->caller_count + 1, HOTTEST_CALLERS);
}

/* For each stack, the first frame above it that is of another function; or NO_ID. */
static uint32_t *find_outer_frames(const struct run *run)
{
    uint32_t *outer = calloc(run->stacks.count + 1, sizeof(*outer));

    for (size_t id = 0; outer && id < run->stacks.count; id++) {
        struct stack stack = run->stacks.items[id];
        uint32_t frame = stack.caller == NO_ID ? NO_ID : run->stacks.items[stack.caller].frame;

        outer[id] = frame == stack.frame ? outer[stack.caller] : frame;
    }
    return outer;
}

static int find_callers(const struct run *run, struct hottest *hottest)
{
    struct profile_filter filter = profile_whole(run);
    struct map weights = {0}; /* by the function and its caller */
    uint32_t *outer = find_outer_frames(run);
    bool fine = outer != NULL;

    for (size_t i = 0; fine && i < run->stack_samples.count; i++) {
        const struct stack_sample *sample = &run->stack_samples.items[i];
        uint32_t frame = run->stacks.items[sample->stack].frame;

        if (!find_function(hottest, frame) || outer[sample->stack] == NO_ID ||
            !profile_takes(&filter, sample))
            continue;
        uint64_t *weight = map_ensure(&weights, map_pair_key(frame, outer[sample->stack]), 0);
        if ((fine = weight != NULL))
            *weight = (uint64_t)known_sum((int64_t)*weight, sample->weight);
    }
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&weights, &position));)
        if (entry->value > 0)
            offer_caller(find_function(hottest, (uint32_t)(entry->key >> 32)),
                         (struct hot_caller){(uint32_t)entry->key, (int64_t)entry->value});
    map_free(&weights);
    free(outer);
    return fine ? 0 : -ENOMEM;
}

int hottest_find(const struct run *run, const struct profile *profile, struct hottest *out)
{
    *out = (struct hottest){0};
    ARRAY_EACH(function, &profile->functions) {
        if (function->self.count == 0 && function->self.weight == 0)
            continue;
        if (!hottest_is_function(function->name)) {
            if (out->outside_count < HOTTEST_OUTSIDE)
                out->outside[out->outside_count++] = function;
        } else if (out->count < HOTTEST_FUNCTIONS) {
            out->functions[out->count++] = (struct hot_function){function};
        }
    }
    return out->count > 0 ? find_callers(run, out) : 0;
}
