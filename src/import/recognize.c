#include "import/recognize.h"

#include <string.h>

#include "base/text.h"
#include "import/source/encoding.h"

/* The kind of file, zero if it does not fit, or a negative errno. */
static int fit(const struct importer *importer, const struct input *in, const char *raw,
               size_t raw_size, struct buffer *text, struct error *err)
{
    if (importer->flags & IMPORTER_BINARY)
        return importer->recognizes(raw, raw_size);
    int rc = text->data ? 0 : encoding_text_head(raw, raw_size, text, err);
    if (rc < 0)
        return rc;
    return importer->set ? importer->set->classify(in->name, buffer_text(text))
                         : importer->recognizes(buffer_text(text), text->size);
}

int recognize_input(struct input *in, const struct importer *const *candidates,
                    struct recognition *found, struct error *err)
{
    const struct import_settings *settings = &in->job->settings;
    const char *fallback_format = settings->columns ? "nvidia-smi" : NULL;
    const struct importer *fallback = NULL;
    struct buffer text = {0};
    const char *raw;
    ssize_t size = input_peek(in, IMPORT_HEAD_BYTES, &raw, err);

    *found = (struct recognition){0};
    if (size <= 0)
        return (int)size;
    if (settings->format)
        fallback_format = settings->format;
    for (; *candidates && !found->kind; candidates++) {
        bool named = fallback_format && strcmp((*candidates)->name, fallback_format) == 0;
        if (named && in->is_operand && !(*candidates)->set)
            fallback = *candidates;
        if (named || !settings->format)
            *found = (struct recognition){
                *candidates,
                fit(*candidates, in, raw, MIN((size_t)size, IMPORT_HEAD_BYTES), &text, err)};
    }
    if (!found->kind)
        found->importer = fallback;
    buffer_free(&text);
    return MIN(found->kind, 0);
}

static bool is_nsight_report(const struct input *in, const char *head, ssize_t size)
{
    static const char signature[] = "NVIDIA Tegra Profiler Report";

    return text_ends_with(in->name, ".nsys-rep") || text_ends_with(in->name, ".qdrep") ||
           (size >= (ssize_t)strlen(signature) && memcmp(head, signature, strlen(signature)) == 0);
}

static int refuse_nsight_report(const struct input *in, struct error *err)
{
    struct buffer word = {0};

    text_append_shell_word(&word, in->fd ? in->name : "REPORT.nsys-rep");
    error_describe(err,
                   "this is Nsight Systems' own report; run `nsys export --type sqlite %s`, and "
                   "pass the .sqlite file that it writes",
                   buffer_text(&word));
    buffer_free(&word);
    return -EINVAL;
}

int recognize_refuse(struct input *in, struct error *err)
{
    static const struct {
        const char *start, *advice;
    } near_misses[] = {
        {"SQLite format 3", "this is an SQLite database, but no export of Nsight Systems"},
        {"version https://git-lfs",
         "this is a Git LFS pointer; run `git lfs pull` to get the file"},
        {"\177ELF", "this is a program; to record it, run `runchart -- PROGRAM`"},
        {"<!DOCTYPE html", "this is a web page; pass the data itself"},
        {"<!doctype html", "this is a web page; pass the data itself"},
        {"{", "offset 0: expected a trace, but this JSON has no key \"traceEvents\""},
        {"[{", "offset 0: expected trace events, but these objects have no key \"ph\""},
        {"NVIDIA-SMI has failed", "it holds only nvidia-smi's error message, and no readings"},
    };
    struct buffer formats = {0};
    const char *head;
    ssize_t size = input_peek(in, 32, &head, err);

    if (size <= 0 && !in->job->cut)
        return error_set(err, -EINVAL, "it is empty");
    if (is_nsight_report(in, head, size))
        return refuse_nsight_report(in, err);
    for (size_t i = 0; i < COUNT_OF(near_misses); i++) {
        size_t length = strlen(near_misses[i].start);
        if ((size_t)size >= length && memcmp(head, near_misses[i].start, length) == 0)
            return error_set(err, -EINVAL, "%s", near_misses[i].advice);
    }
    if (in->job->cut)
        return error_set(err, -EINVAL, "it is cut off before its format can be told");
    if (in->job->settings.format)
        return error_set(err, -EINVAL, "offset 0: not the start of a %s file",
                         in->job->settings.format);
    import_list_formats(&formats);
    error_describe(err,
                   "offset 0: not the start of a known format; expected one of %s. --format NAME "
                   "tries one anyway, and --columns names those of a GPU log without a header",
                   buffer_text(&formats));
    buffer_free(&formats);
    return -EINVAL;
}
