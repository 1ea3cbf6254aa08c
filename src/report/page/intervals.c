/* The stretches that the page shows in thin rows, apart from findings and phases. */
#include "base/units.h"
#include "report/page/parts.h"

static void begin_interval(struct page *page, int64_t start_ns, int64_t end_ns)
{
    json_begin_object(&page->meta, NULL);
    json_int(&page->meta, "start", start_ns);
    json_int(&page->meta, "end", end_ns);
}

static void put_marks(struct page *page)
{
    json_begin_array(&page->meta, "marks");
    ARRAY_EACH(mark, &page->run->marks) {
        if (mark->kind != MARK_INSTANT)
            continue;
        begin_interval(page, mark->time_ns, mark->time_ns);
        page_text(page, "name", mark->name);
        if (page->summary->ranks.count > 1)
            page_track_name(page, "owner", mark->track);
        json_end_object(&page->meta);
    }
    json_end_array(&page->meta);
}

static void put_gaps(struct page *page)
{
    json_begin_array(&page->meta, "gaps");
    ARRAY_EACH(gap, &page->run->gaps) {
        const char *reason = gap->reason ? gap->reason : "missing";

        begin_interval(page, gap->start_ns, gap->end_ns);
        if (known(gap->lost_count))
            page_textf(page, "name", "%s (%s lost)", reason, units_count(gap->lost_count).text);
        else
            page_text(page, "name", reason);
        if (gap->track != NO_ID)
            page_track_name(page, "owner", gap->track);
        json_end_object(&page->meta);
    }
    json_end_array(&page->meta);
}

/* A GPU's performance state and throttle reasons are codes, which the page puts into words. */
static void put_gpu_codes(struct page *page)
{
    struct buffer block = {0};
    point_array points = {0};

    json_begin_array(&page->meta, "gpuCodes");
    ARRAY_EACH(series, &page->run->series) {
        if (series->about.metric != METRIC_GPU_THROTTLE &&
            series->about.metric != METRIC_GPU_PSTATE)
            continue;
        json_begin_object(&page->meta, NULL);
        page_track_name(page, "owner", series->about.track);
        page_text(page, "metric", metric_info(series->about.metric)->name);
        json_end_object(&page->meta);
        page->failed |= readings_unpack(&series->readings, &points) != 0;
        block_put_steps(&block, &points, (struct step_limits){.most = points.count});
    }
    json_end_array(&page->meta);
    page_put_block(page, "gpu-codes", &block);
    ARRAY_FREE(&points);
}

void page_put_intervals(struct page *page)
{
    put_marks(page);
    put_gaps(page);
    put_gpu_codes(page);
}
