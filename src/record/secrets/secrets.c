#include "record/secrets/secrets.h"

#include "record/secrets/find.h"

enum {
    SHORTEST_STRINGS = 8
};

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct span *)a)->at, ((const struct span *)b)->at);
}

/* Appends the text with a mask for each stretch of secrets, and releases those. */
static void append_masked(struct buffer *out, struct span text, struct found_secrets *found)
{
    const char *copied = text.at;

    ARRAY_SORT(&found->spans, compare_starts);
    ARRAY_EACH(secret, &found->spans) {
        if (secret->at > copied || copied == text.at) {
            buffer_append(out, copied, (size_t)(secret->at - copied));
            buffer_puts(out, SECRET_MASK);
        }
        copied = MAX(copied, secret->end);
    }
    if (found->failed)
        out->failed = true;
    else
        buffer_append(out, copied, (size_t)(text.end - copied));
    ARRAY_FREE(&found->spans);
}

void secrets_mask(struct buffer *out, const char *argv, size_t size)
{
    struct found_secrets found = {0};

    if (size == 0)
        return;
    struct span arguments = {argv, argv + size};
    find_in_arguments(&found, arguments);
    append_masked(out, arguments, &found);
    if (argv[size - 1] != '\0')
        buffer_putc(out, '\0');
}

void secrets_mask_text(struct buffer *out, const char *text)
{
    struct found_secrets found = {0};
    struct span whole = {text, text + strlen(text)};

    find_in_text(&found, whole, false);
    find_in_script(&found, whole);
    append_masked(out, whole, &found);
}

static bool is_text_byte(char byte)
{
    return (unsigned char)byte >= ' ' || byte == '\t' || byte == '\n';
}

int secrets_overwrite(char *bytes, size_t size)
{
    struct found_secrets found = {0};

    for (size_t at = 0, end; at < size; at = end + 1) {
        /* Strings with one NUL between them, as arguments and variables lie on a stack. */
        for (end = at; end < size; end++)
            if (!is_text_byte(bytes[end]) && (bytes[end] != '\0' || end == at || !bytes[end - 1]))
                break;
        if (end - at < SHORTEST_STRINGS)
            continue;
        find_in_arguments(&found, (struct span){bytes + at, bytes + end});
        ARRAY_EACH(secret, &found.spans)
            memset(bytes + (secret->at - bytes), '*', span_length(*secret));
        found.spans.count = 0;
    }
    ARRAY_FREE(&found.spans);
    return found.failed ? -ENOMEM : 0;
}
