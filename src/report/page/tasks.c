/* The page's tasks, as columns. */
#include "analyze/tasks/harmless.h"
#include "analyze/tasks/signals.h"
#include "base/text.h"
#include "report/page/parts.h"

/* In the order that web/data/run.js reads them. */
enum task_column {
    COLUMN_BY_START,
    COLUMN_START,
    COLUMN_DURATION,
    COLUMN_CPU,
    COLUMN_CPU_BEFORE,
    COLUMN_MEMORY,
    COLUMN_READ,
    COLUMN_WRITTEN,
    COLUMN_PID,
    COLUMN_PARENT,
    COLUMN_GROUP,
    COLUMN_EXIT_CODE,
    COLUMN_SIGNAL,
    COLUMN_FLAGS,
    COLUMN_LABEL,
    COLUMN_PROGRAM,
    COLUMN_KIND,
    COLUMN_COMMAND,
    COLUMN_COUNT,
};

/* The bits of TaskFlag in web/data/run.js. */
static int64_t flags_of(const struct task *task, bool is_harmless)
{
    const bool bits[] = {
        task_failed(task),
        !(task->flags & TASK_FINISHED),
        task->flags & TASK_ESTIMATED,
        task->flags & TASK_FORKED,
        task->flags & TASK_HAS_CHILDREN_TOTALS,
        task->flags & TASK_OOM_KILLED,
        task->flags & TASK_NOT_WORK,
        task->flags & TASK_ARGV_CUT,
        task->kind == TASK_SPAN,
        task->kind == TASK_GPU_KERNEL,
        task_failed(task) && !is_harmless,
    };
    int64_t flags = 0;

    for (size_t i = 0; i < COUNT_OF(bits); i++)
        flags |= (int64_t)bits[i] << i;
    return flags;
}

static const char *kind_of(const struct task *task)
{
    static const char *const names[TASK_KIND_COUNT] = {
        [TASK_BUILD_STEP] = "step",
        [TASK_SPAN] = "span",
        [TASK_GPU_KERNEL] = "GPU kernel",
        [TASK_GPU_COPY] = "GPU copy",
    };

    if (task->category)
        return task->category;
    return task->kind == TASK_PROCESS ? process_kind(task->name) : names[task->kind];
}

struct start {
    int64_t start_ns, end_ns;
    uint32_t id;
};

/* Of two that start together the longer comes first, and a parent before its child. */
static int by_start(const void *left, const void *right)
{
    const struct start *a = left, *b = right;

    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return a->end_ns != b->end_ns ? COMPARE(b->end_ns, a->end_ns) : COMPARE(a->id, b->id);
}

static void add_order(struct page *page, struct column *column)
{
    const struct run *run = page->run;
    ARRAY(struct start) starts = {0};

    for (uint32_t id = 0; id < run->tasks.count; id++) {
        const struct task *task = &run->tasks.items[id];
        page->failed |= !ARRAY_PUSH(&starts, (struct start){task->start_ns, task->end_ns, id});
    }
    ARRAY_SORT(&starts, by_start);
    ARRAY_EACH(start, &starts)
        column_add(column, start->id);
    ARRAY_FREE(&starts);
}

static void put_group(struct page *page, uint32_t track)
{
    uint32_t gpu = run_enclosing_track(page->run, track, TRACK_GPU);

    json_begin_object(&page->meta, NULL);
    page_track_name(page, "name", track);
    page_rank(page, "rank", track);
    if (gpu != NO_ID)
        page_track_name(page, "gpu", gpu);
    json_end_object(&page->meta);
}

/* A group is a track on which tasks ran. */
static void add_groups(struct page *page, struct column *column)
{
    ARRAY(uint32_t) tracks = {0};
    struct map groups = {0};

    ARRAY_EACH(task, &page->run->tasks)
        if (!map_find(&groups, task->track))
            page->failed |= !map_put(&groups, task->track, 0) || !ARRAY_PUSH(&tracks, task->track);
    page->failed |= array_sort_stable(tracks.items, tracks.count, sizeof(*tracks.items),
                                      page_compare_tracks, page) != 0;

    json_begin_array(&page->meta, "groups");
    for (size_t i = 0; i < tracks.count; i++) {
        page->failed |= !map_put(&groups, tracks.items[i], i);
        put_group(page, tracks.items[i]);
    }
    json_end_array(&page->meta);
    ARRAY_EACH(task, &page->run->tasks)
        column_add(column, (int64_t)map_get(&groups, task->track, 0));
    ARRAY_FREE(&tracks);
    map_free(&groups);
}

/* Most tasks share their name with others, so `kinds` remembers each program's. */
static uint32_t kind_text(struct page *page, struct map *kinds, const struct task *task)
{
    bool is_by_name = task->kind == TASK_PROCESS && !task->category;
    const uint64_t *seen = is_by_name ? map_find(kinds, map_pointer_key(task->name)) : NULL;
    uint32_t id = seen ? (uint32_t)*seen : text_table_add(&page->texts, kind_of(task));

    if (is_by_name && !seen)
        page->failed |= !map_put(kinds, map_pointer_key(task->name), id);
    return id;
}

static void add_figures(struct page *page, struct column *columns, uint32_t id, bool is_harmless)
{
    const struct task *task = &page->run->tasks.items[id];
    int64_t in_run_ns = task_cpu_in_run(page->run, id);
    const char *program = task->kind == TASK_BUILD_STEP && task->group ? task->group : task->name;

    column_add(&columns[COLUMN_START], task->start_ns);
    column_add(&columns[COLUMN_DURATION], task_duration_ns(task));
    column_add(&columns[COLUMN_CPU], task->cpu_ns);
    column_add(&columns[COLUMN_CPU_BEFORE], known(in_run_ns) ? task->cpu_ns - in_run_ns : 0);
    column_add(&columns[COLUMN_MEMORY], task->peak_rss_bytes);
    column_add(&columns[COLUMN_READ], task->read_bytes);
    column_add(&columns[COLUMN_WRITTEN], task->write_bytes);
    column_add(&columns[COLUMN_PID], task->pid);
    column_add_id(&columns[COLUMN_PARENT], task->parent);
    column_add(&columns[COLUMN_EXIT_CODE], task->exit_code);
    column_add_id(
        &columns[COLUMN_SIGNAL],
        text_table_add(&page->texts, task->signal ? signal_name(task->signal).text : NULL));
    column_add(&columns[COLUMN_FLAGS], flags_of(task, is_harmless));
    column_add_id(&columns[COLUMN_PROGRAM], text_table_add(&page->texts, program));
}

static void add_labels(struct page *page, struct column *column)
{
    struct buffer text = {0};

    for (uint32_t id = 0; id < page->run->tasks.count; id++) {
        buffer_clear(&text);
        labels_append(page->summary->labels, &text, id);
        column_add_id(column, text_table_add_rare(&page->texts, buffer_text(&text)));
    }
    page->failed |= text.failed;
    buffer_free(&text);
}

static void fill_commands(void *context, struct buffer *block)
{
    struct page *page = context;
    struct text_table commands = {0};
    struct buffer text = {0};

    page->commands.as_differences = true;
    ARRAY_EACH(task, &page->run->tasks) {
        buffer_clear(&text);
        if (task->argv)
            text_append_command(&text, task->argv, task->argv_size);
        column_add_id(&page->commands,
                      text_table_add_rare(&commands, text.size ? buffer_text(&text) : NULL));
    }
    block_put_texts(block, &commands);
    block->failed |= text.failed;
    buffer_free(&text);
}

void page_start_commands(struct page *page)
{
    packer_start(&page->packer, "commands", fill_commands, page);
}

void page_put_tasks(struct page *page)
{
    static const enum task_column rising[] = {COLUMN_BY_START, COLUMN_START, COLUMN_PID,
                                              COLUMN_PARENT, COLUMN_LABEL};
    struct column columns[COLUMN_COUNT] = {{0}};
    struct buffer block = {0};
    struct map kinds = {0};
    enum task_kind kind = page->summary->totals.main_kind;
    bool *harmless = harmless_failures(&page->summary->steps, page->summary->failure);

    for (size_t i = 0; i < COUNT_OF(rising); i++)
        columns[rising[i]].as_differences = true;
    page_text(page, "taskNoun",
              kind == TASK_PROCESS      ? "process"
              : kind == TASK_BUILD_STEP ? "task"
                                        : "span");
    add_order(page, &columns[COLUMN_BY_START]);
    add_groups(page, &columns[COLUMN_GROUP]);
    for (uint32_t id = 0; harmless && id < page->run->tasks.count; id++) {
        add_figures(page, columns, id, harmless[id]);
        column_add_id(&columns[COLUMN_KIND], kind_text(page, &kinds, &page->run->tasks.items[id]));
    }
    page->failed |= !harmless;
    free(harmless);
    map_free(&kinds);
    add_labels(page, &columns[COLUMN_LABEL]);
    packer_wait(&page->packer, "commands");
    columns[COLUMN_COMMAND] = page->commands;
    page->commands = (struct column){0};
    block_put_columns(&block, columns, COLUMN_COUNT);
    page_put_block(page, "tasks", &block);
}
