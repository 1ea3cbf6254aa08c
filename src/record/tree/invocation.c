#include "record/tree/invocation.h"

#include <string.h>

#include "base/text.h"
#include "record/secrets/secrets.h"

enum {

    ARGUMENTS_WITH_A_NAME = 3
};

static bool stands_for(const char *kernel_name, const char *name)
{
    return strcmp(kernel_name, name) == 0 ||
           (strlen(kernel_name) == KERNEL_NAME_LENGTH && text_starts_with(name, kernel_name));
}

/* The kernel cuts names. The whole one is in argv[0], or for a script after its interpreter. */
static const char *whole_name(const char *kernel_name, const char *argv, size_t size)
{
    size_t at = 0;

    for (int i = 0; i < ARGUMENTS_WITH_A_NAME && at < size; i++, at += strlen(argv + at) + 1)
        if (stands_for(kernel_name, text_base_name(argv + at)))
            return text_base_name(argv + at);
    return kernel_name;
}

static struct invocation *assemble(const char *kernel_name, const char *argv, size_t size, bool cut)
{
    const char *name = whole_name(kernel_name, argv, size);
    size_t name_size = strlen(name) + 1;
    struct invocation *invocation = malloc(sizeof(*invocation) + size + name_size);

    if (!invocation)
        return NULL;
    *invocation = (struct invocation){1, (uint32_t)size, cut, invocation->argv + size};
    if (size > 0)
        memcpy(invocation->argv, argv, size);
    memcpy(invocation->name, name, name_size);
    return invocation;
}

struct invocation *invocation_new(const struct process_exec *exec, bool mask_secrets,
                                  struct buffer *scratch)
{
    size_t size = exec->argv ? MIN(exec->argv_size, TREE_ARGV_BYTES) : 0;

    buffer_clear(scratch);
    if (mask_secrets)
        secrets_mask(scratch, exec->argv, size);
    else
        buffer_append(scratch, exec->argv, size);
    if (scratch->size > 0 && scratch->data[scratch->size - 1] != '\0')
        buffer_putc(scratch, '\0');
    if (scratch->failed)
        return NULL;
    return assemble(exec->name ? exec->name : "", scratch->data, scratch->size,
                    exec->cut || (exec->argv && size < exec->argv_size));
}

struct invocation *invocation_renamed(const struct invocation *invocation, const char *kernel_name)
{
    if (!invocation)
        return assemble(kernel_name, NULL, 0, false);
    return assemble(kernel_name, invocation->argv, invocation->argv_size, invocation->cut);
}

bool invocation_has_name(const struct invocation *invocation, const char *kernel_name)
{
    return invocation && stands_for(kernel_name, invocation->name);
}

struct invocation *invocation_share(struct invocation *invocation)
{
    if (invocation)
        invocation->references++;
    return invocation;
}

void invocation_release(struct invocation *invocation)
{
    if (invocation && --invocation->references == 0)
        free(invocation);
}
