#include "analyze/trace/excess.h"

#include "analyze/trace/idle.h"

struct comparing {
    const struct trace_spans *spans;
    struct span_tally tally;
    int sign;
};

static void add_moment(void *context, const struct gpu_moment *moment)
{
    struct comparing *comparing = context;
    bool is_loader = moment->cause == IDLE_LOADER;

    span_tally_add(&comparing->tally, comparing->spans, is_loader ? moment->blamed : moment->task,
                   comparing->sign * (moment->end_ns - moment->start_ns), !is_loader);
}

int excess_explain(const struct training *training, int64_t length_ns, struct excess *excess)
{
    struct comparing comparing = {&training->spans, .sign = 1};

    idle_walk(training, excess->slow.loop, excess->slow.window, add_moment, &comparing);
    comparing.sign = -1;
    idle_walk(training, excess->usual.loop, excess->usual.window, add_moment, &comparing);
    const struct span_share *share = span_tally_telling(&comparing.tally, length_ns);

    excess->task = share ? share->task : NO_ID;
    excess->task_ns = share ? share->total_ns : 0;
    span_tally_free(&comparing.tally);
    return comparing.tally.failed ? -ENOMEM : 0;
}
