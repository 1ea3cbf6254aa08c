/*
 * pprof's gzipped protocol buffer. Messages that follow each other read as one, with their lists
 * joined, so that each part is packed as a profile of its own and none is kept in memory.
 */
#include <pprof.pb-c.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"
#include "export/formats/stacks.h"

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    GZIP_MEMORY_LEVEL = 8
};

struct packer {
    FILE *out;
    z_stream gzip;
    struct buffer packed, plain;
    struct map text_ids, mapping_ids, frames_written;
    ARRAY(uint64_t) locations;
    bool failed;
};

static void compress_packed(struct packer *packer, int flush)
{
    unsigned char block[16384];

    packer->gzip.next_in = (const unsigned char *)packer->packed.data;
    packer->gzip.avail_in = (uInt)packer->packed.size;
    do {
        packer->gzip.next_out = block;
        packer->gzip.avail_out = sizeof(block);
        deflate(&packer->gzip, flush);
        fwrite(block, 1, sizeof(block) - packer->gzip.avail_out, packer->out);
    } while (packer->gzip.avail_out == 0);
    buffer_clear(&packer->packed);
}

static void put(struct packer *packer, const Pprof__Profile *part)
{
    struct buffer *packed = &packer->packed;

    if (buffer_reserve(packed, pprof__profile__get_packed_size(part)))
        packed->size += pprof__profile__pack(part, (uint8_t *)packed->data + packed->size);
    if (packed->size > UINT16_MAX)
        compress_packed(packer, Z_NO_FLUSH);
}

/* Sets *id to the key's, counting from 1, and says whether it is new. */
static bool is_new(struct packer *packer, struct map *ids, uint64_t key, uint64_t *id)
{
    size_t count = ids->count;
    const uint64_t *slot = map_ensure(ids, key, count + 1);

    packer->failed |= !slot;
    *id = slot ? *slot : 0;
    return ids->count > count;
}

static void put_text(struct packer *packer, const char *text)
{
    Pprof__Profile part = PPROF__PROFILE__INIT;

    buffer_clear(&packer->plain);
    text_append_plain(&packer->plain, text);
    part.n_strings = 1;
    part.strings = (char *[]){(char *)buffer_text(&packer->plain)};
    put(packer, &part);
}

/* The text must be the run's, or a constant. */
static int64_t text_id(struct packer *packer, const char *text)
{
    uint64_t id;

    if (is_new(packer, &packer->text_ids, map_pointer_key(text), &id))
        put_text(packer, text);
    return (int64_t)id;
}

static uint64_t mapping_id(struct packer *packer, const char *module)
{
    Pprof__Profile part = PPROF__PROFILE__INIT;
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;

    if (module && is_new(packer, &packer->mapping_ids, map_pointer_key(module), &mapping.id)) {
        mapping.path = text_id(packer, module);
        mapping.has_functions = true;
        part.n_mappings = 1;
        part.mappings = (Pprof__Mapping *[]){&mapping};
        put(packer, &part);
    }
    return mapping.id;
}

/* A frame is one function and one location, with the same id. */
static uint64_t location_id(struct packer *packer, const struct call_node *node)
{
    Pprof__Profile part = PPROF__PROFILE__INIT;
    Pprof__Function function = PPROF__FUNCTION__INIT;
    Pprof__Location location = PPROF__LOCATION__INIT;
    Pprof__Line line = PPROF__LINE__INIT;

    if (!is_new(packer, &packer->frames_written, node->frame, &location.id))
        return location.id;
    function.id = line.function_id = location.id;
    function.name = text_id(packer, node->name);
    location.mapping_id = mapping_id(packer, node->module);
    location.n_lines = part.n_functions = part.n_locations = 1;
    location.lines = (Pprof__Line *[]){&line};
    part.functions = (Pprof__Function *[]){&function};
    part.locations = (Pprof__Location *[]){&location};
    put(packer, &part);
    return location.id;
}

static void put_sample(struct packer *packer, const struct call_tree *tree,
                       const struct call_node *leaf, size_t value_count)
{
    Pprof__Profile part = PPROF__PROFILE__INIT;
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    Pprof__Label label = PPROF__LABEL__INIT;

    packer->locations.count = 0;
    for (const struct call_node *node = leaf; node && node->frame != NO_ID;
         node = node->parent == NO_ID ? NULL : &tree->nodes.items[node->parent]) {
        uint64_t id = location_id(packer, node);
        packer->failed |= !ARRAY_PUSH(&packer->locations, id);
    }
    if (leaf->program) {
        label.key = text_id(packer, "program");
        label.text = text_id(packer, leaf->program);
        sample.n_labels = 1;
    }
    sample.labels = (Pprof__Label *[]){&label};
    sample.n_location_ids = packer->locations.count;
    sample.location_ids = packer->locations.items;
    sample.n_values = value_count;
    sample.values = (int64_t[]){leaf->self.count, leaf->self.weight};
    part.n_samples = 1;
    part.samples = (Pprof__Sample *[]){&sample};
    put(packer, &part);
}

/* Returns how many values a sample has: its count, and its weight unless that is the same thing. */
static size_t put_header(struct packer *packer, const struct run *run,
                         const struct profile_event *event)
{
    Pprof__Profile part = PPROF__PROFILE__INIT;
    Pprof__ValueType count = PPROF__VALUE_TYPE__INIT, weight = PPROF__VALUE_TYPE__INIT;

    put_text(packer, "");
    count.name = text_id(packer, "samples");
    count.unit = text_id(packer, "count");
    weight.name = text_id(packer, event->name);
    weight.unit = text_id(packer, event->unit ? event->unit : "count");
    part.n_sample_types = strcmp(event->name, "samples") == 0 ? 1 : 2;
    part.sample_types = (Pprof__ValueType *[]){&count, &weight};
    part.time_ns = known_or(run->outcome.wall_clock_ns, 0);
    part.duration_ns = known_or(run_duration_ns(run), 0);
    put(packer, &part);
    return part.n_sample_types;
}

static int write_pprof(const struct run *run, const struct export_options *options UNUSED,
                       FILE *out, struct error *err)
{
    struct packer packer = {.out = out};
    struct call_tree tree;
    int rc = stacks_gather(run, &tree, err);

    if (rc == 0 && deflateInit2(&packer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                                GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        rc = error_no_memory(err);
    if (rc == 0) {
        size_t value_count = put_header(&packer, run, &run->events.items[0]);
        ARRAY_EACH(node, &tree.nodes)
            if (node->self.count > 0 || node->self.weight > 0)
                put_sample(&packer, &tree, node, value_count);
        compress_packed(&packer, Z_FINISH);
        deflateEnd(&packer.gzip);
    }
    if (packer.failed || packer.packed.failed || packer.plain.failed)
        rc = error_no_memory(err);
    buffer_free(&packer.packed);
    buffer_free(&packer.plain);
    map_free(&packer.text_ids);
    map_free(&packer.mapping_ids);
    map_free(&packer.frames_written);
    ARRAY_FREE(&packer.locations);
    call_tree_free(&tree);
    return rc;
}

const struct exporter pprof_exporter = {"pprof", true, write_pprof};
