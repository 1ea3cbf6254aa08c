/*
 * The summary's figures, of the run and of each rank, with the curves from which the page works
 * them out for a range. The rules are those of cropping a run and summarizing what is left.
 */
#include "report/layout/all_gpus.h"
#include "report/page/parts.h"

/* How many joined steps the curves of one figure share: of the run, and of all the ranks. */
enum {
    STEPS_FOR_RUN = 20000,
    STEPS_FOR_RANKS = 20000,
    FEWEST_STEPS = 64,
};

#define PER_SECOND 1e-9 /* the weight that turns a rate into an amount */

/* As Figure in web/types.d.ts. */
struct figure {
    const char *label;
    enum unit unit;
    const char *rule;
    double whole;
    const char *task_sum;
    const struct outcome *peak_of; /* whose peak may lie between the readings */
    bool is_estimate;
};

struct figure_writer {
    struct page *page;
    struct buffer block;
    struct curve curve;
    size_t most_steps;
};

/* Returns false, and writes nothing, if the figure is not known. Its curves follow. */
static bool begin_figure(struct page *page, struct figure figure)
{
    struct json_writer *json = &page->meta;

    if (isnan(figure.whole))
        return false;
    json_begin_object(json, NULL);
    page_text(page, "label", figure.label);
    page_text(page, "unit", unit_name(figure.unit));
    page_text(page, "rule", figure.rule);
    json_double(json, "whole", figure.whole);
    json_bool(json, "isEstimate", figure.is_estimate);
    json_string(json, "taskSum", figure.task_sum);
    json_int(json, "peakTime", figure.peak_of ? figure.peak_of->peak_memory_time_ns : UNKNOWN);
    json_begin_array(json, "weights");
    return true;
}

/* Adds the writer's curve, whose making returned `rc`, as one of `count` in the figure. */
static void put_curve(struct figure_writer *writer, int rc, double weight, size_t count)
{
    struct step_limits limits = {.most = MAX(writer->most_steps / count, FEWEST_STEPS)};

    writer->page->failed |= rc < 0;
    if (rc < 0 || writer->curve.points.count == 0)
        return;
    json_double(&writer->page->meta, NULL, weight);
    block_put_steps(&writer->block, &writer->curve.points, limits);
}

static int read_track(struct figure_writer *writer, uint32_t track, enum metric metric)
{
    const struct run *run = writer->page->run;

    return curve_outline(run, run_series(run, track, metric), OUTLINE_POINTS, &writer->curve);
}

/* A figure with one curve: that of a tree, or with NO_ID the sum over the tracks of a kind. */
static void put_simple(struct figure_writer *writer, struct figure figure, enum track_kind kind,
                       uint32_t tree, enum metric metric)
{
    if (!begin_figure(writer->page, figure))
        return;
    int rc = tree == NO_ID ? curve_from_tracks(writer->page->run, kind, metric, &writer->curve)
                           : read_track(writer, tree, metric);
    bool is_rate = metric_info(metric)->kind == METRIC_COUNTER && figure.unit != UNIT_NANOSECONDS;

    put_curve(writer, rc, is_rate ? PER_SECOND : 1, 1);
    page_end_list(writer->page);
}

/* A boot's CPU time is the whole machine's, so a range has its share of the machine's load. */
static bool put_machine_cpu(struct figure_writer *writer, struct figure figure)
{
    const struct run *run = writer->page->run;

    if (!known(run->outcome.cpu_ns) || run_fact(run, NO_ID, FACT_CAPTURE))
        return false;
    int rc = curve_from_tracks(run, TRACK_HOST, METRIC_HOST_CPU_BUSY, &writer->curve);
    double area = curve_stats(&writer->curve, run->outcome.start_ns, run->outcome.end_ns).area;

    if (!(area > 0) || !begin_figure(writer->page, figure))
        return false;
    put_curve(writer, rc, figure.whole / area * PER_SECOND, 1);
    page_end_list(writer->page);
    return true;
}

/* Of a rank, or with the track NO_ID of the run. */
static void put_usage(struct figure_writer *writer, const struct outcome *usage,
                      const struct outcome *peak_of)
{
    struct figure cpu = {"CPU time", UNIT_NANOSECONDS, "sum", known_to_double(usage->cpu_ns),
                         "cpu"};
    struct figure memory = {"Peak memory",
                            UNIT_BYTES,
                            "peak",
                            known_to_double(usage->peak_memory_bytes),
                            .peak_of = peak_of,
                            .is_estimate = writer->page->summary->totals.peak_is_estimated};
    struct figure read = {"Read", UNIT_BYTES, "sum", known_to_double(usage->read_bytes), "read"};
    struct figure written = {"Written", UNIT_BYTES, "sum", known_to_double(usage->write_bytes),
                             "written"};

    if (usage->track != NO_ID || !put_machine_cpu(writer, cpu))
        put_simple(writer, cpu, TRACK_TREE, usage->track, METRIC_CPU_TIME);
    put_simple(writer, memory, TRACK_TREE, usage->track, METRIC_MEMORY);
    put_simple(writer, read, TRACK_TREE, usage->track, METRIC_READ_BYTES);
    put_simple(writer, written, TRACK_TREE, usage->track, METRIC_WRITE_BYTES);
}

static void put_host_cpu(struct figure_writer *writer)
{
    const struct summary *summary = writer->page->summary;
    const struct run *run = summary->run;

    if (!begin_figure(writer->page, (struct figure){"Host CPU", UNIT_PERCENT, "mean",
                                                    summary->host.cpu_busy_pct}))
        return;
    for (uint32_t id = 0; (id = run_find_track(run, TRACK_HOST, id)) != NO_ID; id++)
        put_curve(writer, read_track(writer, id, METRIC_HOST_CPU_BUSY),
                  fmax(run_fact_number(run, id, FACT_CPUS), 1), MAX(summary->hosts.count, 1));
    page_end_list(writer->page);
}

/* The machine's figures stand in for those that the run does not have of its own. */
static void put_host(struct figure_writer *writer)
{
    const struct totals *totals = &writer->page->summary->totals;
    const struct host_totals *host = &writer->page->summary->host;
    struct figure memory = {"Host's peak memory", UNIT_BYTES, "peak",
                            known_to_double(host->peak_memory_bytes)};
    struct figure read = {"Host read", UNIT_BYTES, "sum", known_to_double(host->disk_read_bytes)};
    struct figure written = {"Host wrote", UNIT_BYTES, "sum",
                             known_to_double(host->disk_write_bytes)};

    put_host_cpu(writer);
    if (!known(totals->peak_memory_bytes))
        put_simple(writer, memory, TRACK_HOST, NO_ID, METRIC_HOST_MEMORY_USED);
    if (known(totals->read_bytes) || known(totals->write_bytes))
        return;
    put_simple(writer, read, TRACK_DISK, NO_ID, METRIC_DISK_READ);
    put_simple(writer, written, TRACK_DISK, NO_ID, METRIC_DISK_WRITE);
}

static void put_of_gpus(struct figure_writer *writer, struct figure figure, enum metric metric,
                        double weight)
{
    const gpu_totals_array *gpus = &writer->page->summary->gpus;

    if (!begin_figure(writer->page, figure))
        return;
    ARRAY_EACH(gpu, gpus) {
        bool lacks_counter =
            metric == METRIC_GPU_ENERGY && !run_series(writer->page->run, gpu->track, metric);

        if (!gpu->is_instance)
            put_curve(writer,
                      read_track(writer, gpu->track, lacks_counter ? METRIC_GPU_POWER : metric),
                      weight, gpus->count);
    }
    page_end_list(writer->page);
}

static void put_gpus(struct figure_writer *writer)
{
    struct all_gpus all = gpus_add_up(&writer->page->summary->gpus);

    put_of_gpus(writer,
                (struct figure){"GPU utilization", UNIT_PERCENT, "mean", all.mean_utilization_pct},
                METRIC_GPU_UTILIZATION, 1);
    if (begin_figure(writer->page, (struct figure){"GPU busy", UNIT_NANOSECONDS, "sum",
                                                   known_to_double(all.busy_ns), "kernelTime"}))
        page_end_list(writer->page);
    put_of_gpus(writer,
                (struct figure){"Peak GPU memory", UNIT_BYTES, "peak",
                                known_to_double(all.peak_memory_bytes)},
                METRIC_GPU_MEMORY, 1);
    put_of_gpus(writer,
                (struct figure){"GPU energy", UNIT_JOULES, "sum", all.energy_j,
                                .is_estimate = all.energy_is_estimated},
                METRIC_GPU_ENERGY, PER_SECOND);
}

static void put_run(struct figure_writer *writer)
{
    const struct totals *totals = &writer->page->summary->totals;
    struct outcome usage = {.track = NO_ID,
                            .cpu_ns = totals->cpu_ns,
                            .read_bytes = totals->read_bytes,
                            .write_bytes = totals->write_bytes,
                            .peak_memory_bytes = totals->peak_memory_bytes};

    writer->most_steps = STEPS_FOR_RUN;
    put_usage(writer, &usage, &writer->page->run->outcome);
    put_host(writer);
    put_gpus(writer);
}

void page_put_figures(struct page *page)
{
    struct figure_writer writer = {page};
    struct json_writer *json = &page->meta;

    json_begin_array(json, "figures");
    if (known(page->summary->totals.duration_ns))
        put_run(&writer);
    json_end_array(json);

    writer.most_steps = STEPS_FOR_RANKS / MAX(page->summary->ranks.count, 1);
    json_begin_array(json, "ranks");
    ARRAY_EACH(rank, &page->summary->ranks) {
        json_begin_object(json, NULL);
        page_track_name(page, "name", rank->outcome.track);
        json_int(json, "start", rank->outcome.start_ns);
        json_int(json, "end", rank->outcome.end_ns);
        json_begin_array(json, "figures");
        put_usage(&writer, &rank->outcome, &rank->outcome);
        page_end_list(page);
    }
    json_end_array(json);
    page_put_block(page, "figures", &writer.block);
    curve_free(&writer.curve);
}
