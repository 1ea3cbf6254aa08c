#include "report/wording/sizing.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"

static int64_t in_units(int64_t amount, int64_t unit)
{
    return amount / unit + (amount % unit != 0);
}

struct quantity request_text(enum resource resource, double amount)
{
    struct quantity result;

    if (resource == RESOURCE_TIME && amount < 60e9)
        snprintf(result.text, sizeof(result.text), "%.0f s", amount / NS_PER_S);
    else if (resource == RESOURCE_TIME)
        result = units_duration(known_from_double(amount));
    else if (resource == RESOURCE_CPUS)
        snprintf(result.text, sizeof(result.text), "%g CPU%s", amount, amount == 1 ? "" : "s");
    else if (fmod(amount, GIB) == 0)
        snprintf(result.text, sizeof(result.text), "%.0f GiB", amount / GIB);
    else
        snprintf(result.text, sizeof(result.text), "%.0f MiB", amount / MIB);
    return result;
}

/* What goes before the next item of a list, which has those resources whose bit is in `all`. */
static const char *separator(unsigned all, enum resource next)
{
    if (!(all & ((1u << next) - 1)))
        return "";
    return all >> (next + 1) ? ", " : " and ";
}

static void say_amounts(struct buffer *text, const struct sizing *sizing)
{
    unsigned all = 0;

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        all |= (unsigned)known(sizing->of[resource].amount) << resource;
    buffer_puts(text, "Ask for ");
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (all >> resource & 1)
            buffer_printf(text, "%s%s%s%s", separator(all, resource),
                          sizing->of[resource].shortfall ? "at least " : "",
                          request_text(resource, (double)sizing->of[resource].amount).text,
                          resource == RESOURCE_GPU_MEMORY ? " of GPU memory" : "");
    if (sizing->rank_count > 1)
        buffer_printf(text, " for each of %s ranks", units_count(sizing->rank_count).text);
    else if (sizing->run_count > 1)
        buffer_printf(text, " for the largest of %s runs", units_count(sizing->run_count).text);
    buffer_printf(text, " (estimated, with a margin of %d%%).", SIZING_MARGIN_PCT);
}

static void say_shortfall(struct buffer *text, const struct sizing *sizing)
{
    static const char *const reasons[] = {
        [SHORTFALL_PEAK_UNBOUNDED] = "may have had a peak of memory that the samples missed",
        [SHORTFALL_AT_MEMORY_LIMIT] = "reached its memory limit",
        [SHORTFALL_THROTTLED] = "was throttled by its CPU quota",
        [SHORTFALL_PARTIAL] = "is known only in part",
        [SHORTFALL_FAILED] = "failed",
        [SHORTFALL_KILLED] = "was killed",
        [SHORTFALL_OUT_OF_MEMORY] = "had a process killed for lack of memory",
    };
    enum shortfall worst = SHORTFALL_NONE;

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        worst = MAX(worst, sizing->of[resource].shortfall);
    if (worst != SHORTFALL_NONE)
        buffer_printf(text, " %s run %s, so that is only a lower bound.",
                      sizing->run_count > 1 ? "A" : "The", reasons[worst]);
}

static void say_limits(struct buffer *text, const struct sizing *sizing)
{
    unsigned all = 0;

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        all |= (unsigned)!isnan(sizing->of[resource].limit) << resource;
    if (!all)
        return;
    buffer_printf(text, " Of %s used ",
                  sizing->run_count > 1 ? "their limits, they" : "its limits, it");
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct request *request = &sizing->of[resource];

        if (all >> resource & 1)
            buffer_printf(text, "%s%s%.0f%% of %s", separator(all, resource),
                          sizing->run_count > 1 ? "up to " : "", request->used_pct,
                          request_text(resource, request->limit).text);
    }
    buffer_putc(text, '.');
}

void say_sizing(struct buffer *text, const struct sizing *sizing)
{
    if (!sizing_is_known(sizing))
        return;
    say_amounts(text, sizing);
    say_shortfall(text, sizing);
    say_limits(text, sizing);
}

/* "310M" or "12G": both schedulers count in powers of 1024, and Kubernetes adds an i. */
static void say_size(struct buffer *text, int64_t bytes)
{
    bool is_whole = bytes % GIB == 0;

    buffer_printf(text, "%" PRId64 "%c", in_units(bytes, is_whole ? GIB : MIB),
                  is_whole ? 'G' : 'M');
}

void say_slurm_options(struct buffer *text, const struct sizing *sizing)
{
    int64_t cpus = sizing->of[RESOURCE_CPUS].amount, bytes = sizing->of[RESOURCE_MEMORY].amount;

    if (!known(cpus) || !known(sizing->of[RESOURCE_TIME].amount))
        return;
    int64_t minutes = in_units(sizing->of[RESOURCE_TIME].amount, 60 * NS_PER_S);

    if (sizing->rank_count > 1)
        buffer_printf(text, "--ntasks=%" PRId64 " ", sizing->rank_count);
    buffer_printf(text, "--cpus-per-task=%" PRId64, cpus);
    if (known(bytes)) {
        /* --mem is for a node, which may get any number of the ranks. */
        buffer_puts(text, sizing->rank_count > 1 ? " --mem-per-cpu=" : " --mem=");
        say_size(text, sizing->rank_count > 1 ? in_units(bytes, cpus) : bytes);
    }
    buffer_printf(text, " --time=%02" PRId64 ":%02" PRId64 ":00", minutes / 60, minutes % 60);
    if (sizing->gpu_count > 0)
        buffer_printf(text, " --gpus=%" PRId64, sizing->gpu_count);
}

void say_kubernetes_fields(struct buffer *text, const struct sizing *sizing)
{
    int64_t cpus = sizing->of[RESOURCE_CPUS].amount, bytes = sizing->of[RESOURCE_MEMORY].amount;

    if (!known(cpus) || !known(sizing->of[RESOURCE_TIME].amount))
        return;
    buffer_printf(text, "requests: {cpu: %" PRId64, cpus);
    if (known(bytes)) {
        buffer_puts(text, ", memory: ");
        say_size(text, bytes);
        buffer_putc(text, 'i');
    }
    if (sizing->gpu_count > 0 && sizing->gpus_are_nvidia)
        buffer_printf(text, "}, limits: {nvidia.com/gpu: %" PRId64,
                      in_units(sizing->gpu_count, sizing->rank_count));
    buffer_printf(text, "}, activeDeadlineSeconds: %" PRId64,
                  in_units(sizing->of[RESOURCE_TIME].amount, NS_PER_S));
}
