/* tar and zip archives, and bzip2 streams, read once from start to end. */
#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "import/source/walk.h"

struct unpacker {
    struct archive *archive;
    struct input *in;
    bool reached_end; /* libarchive has asked for more than there is */
    int status;       /* of reading `in` */
    struct error cause;
};

static bool is_bzip2(const char *head, size_t size)
{
    return size >= 10 && memcmp(head, "BZh", 3) == 0 && memcmp(head + 4, "1AY&SY", 6) == 0;
}

static bool is_tar(const char *head, size_t size)
{
    enum {
        SUM_AT = 148,
        SUM_SIZE = 8,
        BLOCK_SIZE = 512
    };
    char stated[SUM_SIZE + 1] = {0};
    unsigned long sum = 0;

    if (size < BLOCK_SIZE)
        return false;
    /* The oldest variant has no signature, but every one has this checksum. */
    for (size_t i = 0; i < BLOCK_SIZE; i++)
        sum += i >= SUM_AT && i < SUM_AT + SUM_SIZE ? ' ' : (uint8_t)head[i];
    memcpy(stated, head + SUM_AT, SUM_SIZE);
    return strtoul(stated, NULL, 8) == sum && memchr(head, '\0', BLOCK_SIZE);
}

bool archive_recognizes(const char *head, size_t size)
{
    return (size >= 4 && memcmp(head, "PK\3\4", 4) == 0) || is_bzip2(head, size) ||
           is_tar(head, size);
}

static la_ssize_t supply(struct archive *archive UNUSED, void *context, const void **block)
{
    struct unpacker *unpacker = context;
    const char *bytes;
    ssize_t size = input_peek(unpacker->in, 1, &bytes, &unpacker->cause);

    if (size < 0) {
        unpacker->status = (int)size;
        return ARCHIVE_FATAL;
    }
    /* Small pieces let the look-ahead see how little has been used. */
    size = MIN(size, 4096);
    input_skip(unpacker->in, (size_t)size);
    unpacker->reached_end = size == 0;
    *block = bytes;
    return size;
}

/* After libarchive has failed: zero if the archive merely stops early. */
static int explain_failure(struct unpacker *unpacker, struct error *err)
{
    const char *reason = archive_error_string(unpacker->archive);

    if (unpacker->status < 0)
        return error_set(err, unpacker->status, "%s", unpacker->cause.message);
    if (!unpacker->reached_end)
        return error_set(err, -EILSEQ, "cannot unpack it, before offset %" PRId64 ": %s",
                         unpacker->in->offset, reason ? reason : "the archive is damaged");
    input_mark_cut(unpacker->in);
    return 0;
}

static ssize_t read_member(void *context, void *bytes, size_t size, struct error *err)
{
    struct unpacker *unpacker = context;
    /* A failing call loses what it had already copied, so ask for little at a time. */
    la_ssize_t got = archive_read_data(unpacker->archive, bytes, MIN(size, 4096));

    return got >= 0 ? got : explain_failure(unpacker, err);
}

static int visit_entry(struct walk *walk, struct unpacker *unpacker, struct archive_entry *entry,
                       struct error *err)
{
    const char *path = archive_entry_pathname(entry);
    struct input member = input_through(unpacker->in, (struct byte_source){read_member, unpacker});
    struct buffer name = {0};
    int rc;

    path = path ? path : "(unnamed)";
    if (archive_format(unpacker->archive) == ARCHIVE_FORMAT_RAW) {
        rc = walk_input(walk, &member, err);
    } else if (archive_entry_filetype(entry) != AE_IFREG || walk_ignores(text_base_name(path))) {
        rc = 0;
    } else {
        buffer_printf(&name, "%s/%s", unpacker->in->name,
                      path + 2 * (size_t)text_starts_with(path, "./"));
        /* Some Windows programs write their own separator into a zip. */
        for (size_t i = strlen(unpacker->in->name); i < name.size; i++)
            if (name.data[i] == '\\')
                name.data[i] = '/';
        member.name = buffer_text(&name);
        member.is_operand = false;
        rc = name.failed ? error_no_memory(err) : walk_member(walk, &member, err);
    }
    input_release(&member);
    buffer_free(&name);
    return rc;
}

/* Reads what is left of a member, so that it counts towards the limit on size. */
static int drain(struct walk *walk, struct unpacker *unpacker, struct error *err)
{
    const void *block;
    size_t size;
    la_int64_t offset;
    int rc = 0;

    while (rc == 0 &&
           archive_read_data_block(unpacker->archive, &block, &size, &offset) == ARCHIVE_OK) {
        walk->contents_bytes += (int64_t)size;
        rc = job_check_size(walk->job, walk->contents_bytes, err);
    }
    return rc;
}

static int visit_entries(struct walk *walk, struct unpacker *unpacker, struct error *err)
{
    struct archive_entry *entry;
    int result, rc = 0;

    while (rc == 0 &&
           ((result = archive_read_next_header(unpacker->archive, &entry)) == ARCHIVE_OK ||
            result == ARCHIVE_WARN)) {
        rc = job_count(walk->job, 1, err);
        if (rc == 0 && archive_entry_sparse_count(entry) == 0)
            rc = job_check_stated_size(walk->job, archive_entry_size(entry), err);
        rc = rc < 0 ? rc : visit_entry(walk, unpacker, entry, err);
        rc = rc < 0 ? rc : drain(walk, unpacker, err);
        if (archive_format(unpacker->archive) == ARCHIVE_FORMAT_RAW)
            return rc;
    }
    return rc < 0 || result == ARCHIVE_EOF ? rc : explain_failure(unpacker, err);
}

int archive_walk(struct walk *walk, struct input *in, struct error *err)
{
    struct unpacker unpacker = {.archive = archive_read_new(), .in = in};
    const char *head = "";
    ssize_t size = input_peek(in, 1, &head, err);
    int rc;

    if (!unpacker.archive)
        return error_no_memory(err);
    if (size > 0 && is_bzip2(head, (size_t)size)) {
        archive_read_support_filter_bzip2(unpacker.archive);
        archive_read_support_format_raw(unpacker.archive);
    } else {
        archive_read_support_format_tar(unpacker.archive);
        archive_read_support_format_zip_streamable(unpacker.archive);
    }
    if (archive_read_open(unpacker.archive, &unpacker, NULL, supply, NULL) == ARCHIVE_OK)
        rc = visit_entries(walk, &unpacker, err);
    else
        rc = explain_failure(&unpacker, err);
    archive_read_free(unpacker.archive);
    return rc;
}
