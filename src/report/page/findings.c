/* The page's first lines, which are the summary's, and its findings with their tasks. */
#include "report/page/parts.h"
#include "report/wording/finding.h"
#include "report/wording/opening.h"

static void put_opening(struct page *page)
{
    static const char *const keys[OPENING_LINES] = {[OPENING_FAILED] = "failed",
                                                    [OPENING_TIME] = "time",
                                                    [OPENING_HOTTEST] = "hottest",
                                                    [OPENING_CAUSE] = "cause",
                                                    [OPENING_TRY] = "try"};
    const struct summary *summary = page->summary;
    struct json_writer *json = &page->meta;
    struct opening opening;

    page->failed |= opening_make(summary, &opening) < 0;
    json_begin_array(json, "opening");
    for (enum opening_line line = 0; line < OPENING_LINES; line++) {
        if (opening.lines[line].size == 0)
            continue;
        json_begin_object(json, NULL);
        page_text(page, "key", keys[line]);
        page_text(page, "label", opening_label(line));
        page_text(page, "text", buffer_text(&opening.lines[line]));
        json_end_object(json);
    }
    json_end_array(json);
    json_int(json, "leadingFinding",
             opening.finding ? opening.finding - summary->findings.items : -1);
    json_int(json, "failure", summary->failure == NO_ID ? -1 : (int64_t)summary->failure);
    opening_free(&opening);
}

/* A finding names only its largest steps, and stands for the others that are like them. */
static bool is_about(const struct summary *summary, const struct finding *finding, uint32_t id)
{
    const struct steps *steps = &summary->steps;
    const struct task *task = &summary->run->tasks.items[id];

    for (size_t i = 0; i < finding->tasks.count; i++)
        if (finding->tasks.ids[i] == id || finding->tasks.ids[i] == steps_leader(steps, id))
            return true;
    return finding->step_count > (int64_t)finding->tasks.count &&
           steps_like(steps, id) == steps_like(steps, finding_task(finding)) &&
           task->end_ns > finding->start_ns && task->start_ns < finding->end_ns &&
           (finding->kind != FINDING_KILLED || task->signal != 0);
}

static void put_tasks_of(const struct summary *summary, const struct finding *finding,
                         struct buffer *block)
{
    struct column ids = {.as_differences = true};

    for (uint32_t id = 0; finding->tasks.count > 0 && id < summary->run->tasks.count; id++)
        if (is_about(summary, finding, id))
            column_add(&ids, id);
    block_put_columns(block, &ids, 1);
}

void page_put_findings(struct page *page)
{
    struct json_writer *json = &page->meta;
    struct finding_words words = {0};
    struct buffer block = {0};

    put_opening(page);
    json_begin_array(json, "findings");
    ARRAY_EACH(finding, &page->summary->findings) {
        finding_words_make(&words, page->summary, finding);
        if (finding_words_advice(&words))
            finding_say_saving(&words.advice, page->summary, finding);
        json_begin_object(json, NULL);
        page_text(page, "kind", finding_topic(finding->kind));
        page_text(page, "text", buffer_text(&words.text));
        page_text(page, "advice", finding_words_advice(&words));
        json_int(json, "start", finding->start_ns);
        json_int(json, "end", finding->end_ns);
        json_int(json, "task", finding->tasks.count ? (int64_t)finding->tasks.ids[0] : -1);
        json_end_object(json);
        put_tasks_of(page->summary, finding, &block);
    }
    json_end_array(json);
    page_put_block(page, "finding-tasks", &block);
    page->failed |= words.text.failed || words.advice.failed;
    finding_words_free(&words);
}
