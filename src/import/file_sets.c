#include "import/file_sets.h"

#include <string.h>

#include "base/text.h"

struct file_set {
    const struct importer *importer;
    const char *folder;
    void *state;
    struct run *run;
    int64_t start_ns;
    bool cut;
};

static size_t parent_length(const char *path, size_t length)
{
    while (length > 0 && path[--length] != '/')
        ;
    return length;
}

static size_t folder_length(struct recognition file, const struct input *in)
{
    size_t length = parent_length(in->name, strlen(in->name));

    return file.importer->set->nested_kinds & 1U << file.kind ? parent_length(in->name, length)
                                                              : length;
}

bool file_sets_lies_above(struct recognition file, const struct input *in, const char *folder)
{
    size_t length = strlen(folder);

    while (length > 0 && folder[length - 1] == '/')
        length--;
    return folder_length(file, in) < length;
}

static struct file_set *find_set(struct file_sets *sets, struct recognition file,
                                 const struct input *in)
{
    const struct file_set_reader *reader = file.importer->set;
    size_t length = sets->ignores_folders && in->is_operand ? 0 : folder_length(file, in);
    const char *folder = pool_add(&sets->folders, in->name, length);
    uint64_t key = map_pointer_key(sets->ignores_folders ? NULL : folder) ^
                   hash_number(map_pointer_key(reader));
    const uint64_t *index = map_find(&sets->by_folder, key);

    if (index) {
        struct file_set *found = &sets->sets.items[*index];

        found->folder = folder && !*found->folder ? folder : found->folder;
        return found;
    }

    struct file_set set = {file.importer, folder, calloc(1, reader->state_size), run_new()};
    if (!folder || !set.state || !set.run || !ARRAY_PUSH(&sets->sets, set)) {
        free(set.state);
        run_free(set.run);
        return NULL;
    }
    size_t last = sets->sets.count - 1;
    return map_put(&sets->by_folder, key, last) ? &sets->sets.items[last] : NULL;
}

/* What is wrong with one build's files is of no concern if another build is chosen. */
static void move_warnings(struct import_job *job, size_t first, struct run *run)
{
    enum {
        MOST_WARNINGS = 20
    };

    for (size_t i = first; i < job->warnings.count; i++) {
        writer_warn(&run->writer, "%s",
                    run->warnings.count < MOST_WARNINGS ? job->warnings.items[i]
                                                        : "More files have such faults.");
        free(job->warnings.items[i]);
    }
    job->warnings.count = first;
}

int file_sets_add(struct file_sets *sets, struct recognition file, struct input *in,
                  struct error *err)
{
    struct file_set *set = find_set(sets, file, in);
    struct import_job *job = in->job;

    if (!set)
        return error_no_memory(err);
    size_t warning_count = job->warnings.count;
    bool was_cut = job->cut;

    job->filling = set->run;
    int rc = file.importer->set->add(set->state, file.kind, in, set->run, err);
    job->filling = NULL;
    set->cut |= job->cut;
    job->cut = was_cut;
    move_warnings(job, warning_count, set->run);
    return rc;
}

static int by_start(const void *a, const void *b)
{
    const struct file_set *left = a, *right = b;

    if (left->start_ns != right->start_ns)
        return COMPARE(left->start_ns, right->start_ns);
    return strcmp(left->folder, right->folder);
}

static void describe(const void *context, size_t index, struct buffer *out)
{
    buffer_puts(out, text_base_name(((const struct file_set *)context)[index].folder));
}

int file_sets_choose(struct file_sets *sets, const struct importer *importer,
                     struct import_job *job, size_t *first, size_t *end, struct error *err)
{
    size_t count = 0, usable = 0, index;

    ARRAY_EACH(set, &sets->sets) {
        bool ours = set->importer == importer;
        set->start_ns = ours ? importer->set->start_ns(set->state) : UNKNOWN;
        count += ours;
        usable += known(set->start_ns);
    }
    if (count > 0 && usable == 0)
        job_warn(job, "Left out some %s files, because there is no %s with them.", importer->name,
                 importer->set->needs);
    *end = sets->sets.count;
    *first = *end - usable;
    if (usable == 0)
        return 0;

    ARRAY_SORT(&sets->sets, by_start);
    if (job->settings.every_run) {
        job->choice_count = usable;
        return 0;
    }
    int rc = job_choose_run(job, usable, describe, sets->sets.items + *first, &index, err);
    *first += index;
    *end = *first + 1;
    return rc;
}

int file_sets_finish(struct file_sets *sets, size_t index, struct run **out, struct error *err)
{
    struct file_set *set = &sets->sets.items[index];

    *out = set->run;
    set->run = NULL;
    if (*set->folder && !run_fact(*out, NO_ID, FACT_TITLE))
        writer_fact(&(*out)->writer, NO_ID, FACT_TITLE, "%s %s", set->importer->name,
                    text_base_name(set->folder));
    int rc = set->importer->set->finish(set->state, *out, err);
    (*out)->outcome.flags |= set->cut ? OUTCOME_INCOMPLETE : 0;
    return rc;
}

void file_sets_release(struct file_sets *sets)
{
    ARRAY_EACH(set, &sets->sets) {
        set->importer->set->release(set->state);
        free(set->state);
        run_free(set->run);
    }
    ARRAY_FREE(&sets->sets);
    pool_free(&sets->folders);
    map_free(&sets->by_folder);
    *sets = (struct file_sets){0};
}
