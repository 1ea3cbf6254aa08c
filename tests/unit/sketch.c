#include "sketch.h"

#include <string.h>

#include "base/text.h"
#include "report/wording/finding.h"

struct sketch sketch_begin(double duration_s)
{
    struct sketch sketch = {.run = run_new(), .outcome = outcome_blank()};

    assert_non_null(sketch.run);
    sketch.writer = &sketch.run->writer;
    sketch.host = writer_track(sketch.writer, TRACK_HOST, NO_ID, "host", UNKNOWN);
    sketch.tree = writer_track(sketch.writer, TRACK_TREE, sketch.host, "tree", UNKNOWN);
    writer_fact(sketch.writer, sketch.host, FACT_CPUS, "8");
    writer_fact(sketch.writer, sketch.host, FACT_MEMORY_BYTES, "%lld", 16LL << 30);
    writer_fact(sketch.writer, NO_ID, FACT_INTERVAL_NS, "100000000");
    sketch.outcome.start_ns = 0;
    sketch.outcome.end_ns = SECONDS(duration_s);
    sketch.outcome.exit_code = 0;
    return sketch;
}

uint32_t sketch_process(struct sketch *sketch, uint32_t parent, const char *command, double start_s,
                        double end_s, double cpu_s)
{
    struct task task = task_blank(TASK_PROCESS);
    char separator = strchr(command, '\t') ? '\t' : ' ', argv[1024];

    for (; *command; command++)
        argv[task.argv_size++] = *command == separator ? '\0' : *command;
    argv[task.argv_size++] = '\0';
    task.argv = argv;
    task.name = text_base_name(argv);
    task.parent = parent;
    task.track = sketch->tree;
    task.start_ns = SECONDS(start_s);
    task.end_ns = SECONDS(end_s);
    task.cpu_ns = SECONDS(cpu_s);
    task.exit_code = 0;
    task.flags = TASK_FINISHED;
    return writer_add_task(sketch->writer, &task);
}

uint32_t sketch_step(struct sketch *sketch, enum task_kind kind, uint32_t parent, uint32_t track,
                     const char *name, double start_s, double end_s)
{
    struct task task = task_blank(kind);

    task.name = name;
    task.parent = parent;
    task.track = track;
    task.start_ns = SECONDS(start_s);
    task.end_ns = SECONDS(end_s);
    task.flags = TASK_FINISHED;
    return writer_add_task(sketch->writer, &task);
}

uint32_t sketch_track_of(struct sketch *sketch, uint32_t task)
{
    return writer_add_track(sketch->writer,
                            &(struct track){TRACK_PROCESS, sketch->tree, task, "", UNKNOWN});
}

void sketch_levels(struct sketch *sketch, uint32_t track, enum metric metric,
                   const struct level *levels)
{
    const struct metric_info *info = metric_info(metric);
    uint32_t series = writer_series(sketch->writer, track, metric);
    double total = 0, value = NAN;
    int64_t time_ns = 0;

    for (; levels->until_s > 0; levels++) {
        for (value = levels->value; time_ns < SECONDS(levels->until_s); time_ns += SECONDS(0.1)) {
            bool is_total = info->kind == METRIC_COUNTER && !isnan(value);
            writer_sample(sketch->writer, series, time_ns, is_total ? total : value);
            total += is_total ? value * (info->unit == UNIT_NANOSECONDS ? 1e8 : 0.1) : 0;
        }
    }
    writer_sample(sketch->writer, series, time_ns, info->kind == METRIC_COUNTER ? total : value);
}

void sketch_finish(struct sketch *sketch)
{
    if (!sketch->writer)
        return;
    writer_outcome(sketch->writer, &sketch->outcome);
    assert_int_equal(run_finish(sketch->run, NULL), 0);
    sketch->writer = NULL;
}

const struct summary *sketch_summarize(struct sketch *sketch)
{
    sketch_finish(sketch);
    summary_free(sketch->summary);
    assert_int_equal(summary_build(sketch->run, &sketch->summary, NULL), 0);
    return sketch->summary;
}

void sketch_free(struct sketch *sketch)
{
    summary_free(sketch->summary);
    run_free(sketch->run);
}

static struct finding_words words;

const char *sentence_of(const struct summary *summary, const struct finding *finding)
{
    finding_words_make(&words, summary, finding);
    return buffer_text(&words.text);
}

const char *advice_of(const struct summary *summary, const struct finding *finding)
{
    finding_words_make(&words, summary, finding);
    return buffer_text(&words.advice);
}
