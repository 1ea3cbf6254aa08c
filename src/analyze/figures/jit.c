#include "analyze/figures/jit.h"

#include <string.h>

#include "base/text.h"

#define JIT_CODE_SUFFIX " JIT code]"

enum {
    NOTABLE_PCT = 5
};

static const struct {
    const char *runtime, *remedy;
} remedies[] = {
    {"node", "with --perf-basic-prof"},
    {"java", "with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
             "-XX:+PreserveFramePointer (Java 17 or later)"},
    {"dotnet",
     "with DOTNET_PerfMapEnabled=1 and DOTNET_EnableWriteXorExecute=0 in its environment"},
    {"deno", "with --v8-flags=--perf-basic-prof"},
    {"beam", "with +JPperf map"},
    {"ruby", "with --yjit-perf"},
};

/* The built-in profiler's "[node JIT code]", or perf's "[perf-123.map]". Otherwise NULL. */
static const char *runtime_of(const struct profile_function *function, size_t *length)
{
    const char *name = function->name;

    if (*name == '[' && text_ends_with(name, JIT_CODE_SUFFIX)) {
        *length = strlen(name) - strlen(JIT_CODE_SUFFIX) - 1;
        return name + 1;
    }
    if (!text_starts_with(name, "[perf-") || !text_ends_with(name, ".map]") || !function->program)
        return NULL;
    *length = strlen(function->program);
    return function->program;
}

void jit_advise(struct buffer *out, const struct profile *profile)
{
    const char *runtime = NULL, *remedy = "so that it writes /tmp/perf-PID.map";
    struct profile_amount unnamed = {0};
    size_t length = 0;

    ARRAY_EACH(function, &profile->functions) {
        size_t other_length;
        const char *other = runtime_of(function, &other_length);

        if (other && !runtime) {
            runtime = other;
            length = other_length;
        }
        if (other && other_length == length && memcmp(other, runtime, length) == 0)
            unnamed.weight = known_sum(unnamed.weight, function->self.weight);
    }
    if (!runtime || !(profile_percent(unnamed, profile->total) >= NOTABLE_PCT))
        return;
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (text_starts_with(runtime, remedies[i].runtime))
            remedy = remedies[i].remedy;
    buffer_printf(out,
                  "%.0f%% of the profile is in code that %.*s compiled as it ran, which has no "
                  "names without a perf map. To see its functions, run it %s.",
                  profile_percent(unnamed, profile->total), (int)length, runtime, remedy);
}
