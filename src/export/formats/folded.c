/* Folded stacks: "program;outer;inner SAMPLES" on each line, or weights if no samples were counted.
 */
#include <inttypes.h>

#include "base/text.h"
#include "export/formats/stacks.h"

/* The format cannot escape a semicolon, and takes a line that begins with '#' for a comment. */
static void append_name(struct buffer *line, const char *name)
{
    size_t start = line->size;

    text_append_plain(line, *name ? name : "[unknown]");
    for (size_t i = start; i < line->size; i++) {
        if (line->data[i] == ';')
            line->data[i] = ':';
        else if (i == 0 && line->data[i] == '#')
            line->data[i] = '_';
    }
}

static int write_folded(const struct run *run, const struct export_options *options UNUSED,
                        FILE *out, struct error *err)
{
    struct call_tree tree;
    struct buffer line = {0};
    int rc = stacks_gather(run, &tree, err);

    if (rc < 0)
        return rc;
    size_t *lengths = calloc(tree.levels + 1, sizeof(*lengths));
    for (size_t id = 0; lengths && id < tree.nodes.count && !line.failed; id++) {
        const struct call_node *node = &tree.nodes.items[id];
        line.size = lengths[node->depth];
        if (node->depth > 0)
            buffer_putc(&line, ';');
        append_name(&line, node->name);
        lengths[node->depth + 1] = line.size;
        int64_t count = known_or(profile_count(node->self, tree.total), node->self.weight);
        if (count > 0)
            fprintf(out, "%s %" PRId64 "\n", buffer_text(&line), count);
    }
    rc = lengths && !line.failed ? 0 : error_no_memory(err);
    free(lengths);
    buffer_free(&line);
    call_tree_free(&tree);
    return rc;
}

const struct exporter folded_exporter = {.name = "folded", .write_stream = write_folded};
