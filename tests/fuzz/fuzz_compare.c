/* The first line is a limit, and the rest any input: it is compared with its merge with itself. */
#include <string.h>

#include "analyze/compare/limit.h"
#include "analyze/compare/names.h"
#include "import/import.h"
#include "report/text/compare/compare.h"
#include "transform/merge/merge.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void compare(const struct run *base, const struct run *new, limit_array *limits)
{
    static FILE *sink;
    struct comparison *comparison = comparison_new();
    struct compare_view view = {comparison, limits, {"base", "new"}, .width = 80};

    sink = sink ? sink : fopen("/dev/null", "we");
    if (sink && comparison && comparison_add(comparison, SIDE_BASE, "base", base, NULL) == 0 &&
        comparison_add(comparison, SIDE_NEW, "new", new, NULL) == 0 &&
        comparison_finish(comparison, 10, NULL) == 0) {
        if (limits->count > 0 && limit_judge(limits->items, comparison, NULL) < 0)
            limits->count = 0;
        compare_print(sink, &view, NULL);
        compare_write_json(sink, &view);
    }
    comparison_free(comparison);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *newline = memchr(data, '\n', size);
    size_t skipped = newline ? (size_t)(newline + 1 - data) : size;
    struct buffer line = {0}, name = {0};
    struct imported imported;
    struct limit limit;
    limit_array limits = {&limit};
    struct error err;

    buffer_append(&line, data, newline ? skipped - 1 : size);
    limits.count = limit_parse(buffer_text(&line), &limit, NULL) == 0;
    name_append_relative(&name, buffer_text(&line), line.size, "/a");
    name_append_steady(&name, buffer_text(&line), line.size, &(int64_t){1}, 1);
    name_append_unnumbered(&name, buffer_text(&line));
    if (name_recipe_length(buffer_text(&line), line.size) > line.size)
        abort();
    if (import_memory(NULL, data + skipped, size - skipped, NULL, &imported, &err) == 0) {
        struct merge_input inputs[] = {{"a", imported.runs.items[0]},
                                       {"b", imported.runs.items[0]}};
        struct run *merged = run_new();

        if (merged && merge_runs(&(struct merge_plan){inputs, 2}, &merged->writer, NULL) == 0 &&
            run_finish(merged, NULL) == 0)
            compare(inputs[0].run, merged, &limits);
        run_free(merged);
        imported_free(&imported);
    }
    buffer_free(&line);
    buffer_free(&name);
    return 0;
}
