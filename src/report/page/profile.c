/* The page's stack samples. It adds them up itself, so that they can follow a selection. */
#include "base/text.h"
#include "report/page/parts.h"

static void put_frames(struct page *page, const struct run *run, struct buffer *block)
{
    struct column columns[] = {{.as_differences = true}, {0}};
    struct buffer name = {0};

    ARRAY_EACH(frame, &run->frames) {
        const char *module = frame->module ? text_base_name(frame->module) : NULL;

        buffer_clear(&name);
        hottest_append_name(&name, frame->function, frame->module);
        column_add_id(&columns[0], text_table_add(&page->texts, buffer_text(&name)));
        column_add_id(&columns[1], text_table_add(&page->texts, module));
    }
    block_put_columns(block, columns, COUNT_OF(columns));
    page->failed |= name.failed;
    buffer_free(&name);
}

static void put_stacks(const struct run *run, struct buffer *block)
{
    struct column columns[] = {{.as_differences = true}, {0}};

    ARRAY_EACH(stack, &run->stacks) {
        column_add_id(&columns[0], stack->caller);
        column_add_id(&columns[1], stack->frame);
    }
    block_put_columns(block, columns, COUNT_OF(columns));
}

/* Pairs of a frame and its source, and then of a stack and the frame that its time goes to. */
static void put_python_lines(struct page *page, struct buffer *block)
{
    const struct python_profile *profile = &page->profile;
    const struct python_stack_meaning *meanings = page->summary->python.meanings;
    struct column columns[4] = {{.as_differences = true}, [2] = {.as_differences = true}};

    for (size_t id = 0; meanings && id < page->run->python_lines.count; id++) {
        column_add_id(&columns[0], profile->line_frames[id]);
        column_add_id(&columns[1],
                      text_table_add(&page->texts, page->run->python_lines.items[id].source));
    }
    for (size_t id = 0; meanings && id < page->run->python_stacks.count; id++) {
        uint32_t line = meanings[id].shown;

        column_add_id(&columns[2], profile->stacks[id]);
        column_add_id(&columns[3], line == NO_ID ? NO_ID : profile->line_frames[line]);
    }
    block_put_columns(block, columns, COUNT_OF(columns));
}

static void put_samples(struct page *page, const struct run *run, struct buffer *block)
{
    const struct outcome *span = &run->outcome;
    struct column columns[8] = {{.as_differences = true}, [3] = {.as_differences = true}};

    ARRAY_EACH(sample, &run->stack_samples) {
        /* The summary leaves these out too. */
        if (known(sample->time_ns) && !(span->flags & OUTCOME_UNTIMED) &&
            (sample->time_ns < span->start_ns || sample->time_ns > span->end_ns))
            continue;
        column_add(&columns[0], sample->time_ns);
        column_add(&columns[1], sample->count);
        column_add(&columns[2], sample->weight);
        column_add_id(&columns[3], sample->stack);
        column_add_id(&columns[4], sample->event);
        column_add_id(&columns[5], sample->task);
        column_add_id(&columns[6], text_table_add(&page->texts, sample->program));
        if (page->profile.lengths_ns.count > 0)
            column_add(&columns[7],
                       page->profile.lengths_ns.items[sample - run->stack_samples.items]);
    }
    block_put_columns(block, columns, COUNT_OF(columns));
}

void page_put_profile(struct page *page)
{
    const struct run *run = &page->profile.run;
    struct buffer block = {0};

    json_begin_array(&page->meta, "events");
    ARRAY_EACH(event, &run->events) {
        json_begin_object(&page->meta, NULL);
        page_text(page, "name", event->name);
        page_text(page, "unit", event->unit);
        json_end_object(&page->meta);
    }
    json_end_array(&page->meta);
    put_frames(page, run, &block);
    put_stacks(run, &block);
    put_python_lines(page, &block);
    put_samples(page, run, &block);
    page_put_block(page, "profile", &block);
}
