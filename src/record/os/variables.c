#include "record/os/variables.h"

#include <string.h>

#include "base/buffer.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares it nowhere */

/* Takes the entry over; NULL stands for a failed allocation. */
static int append(struct variables *variables, char *entry)
{
    if (!entry || !ARRAY_RESERVE(&variables->entries, variables->entries.count + 2)) {
        free(entry);
        return -ENOMEM;
    }
    variables->entries.items[variables->entries.count++] = entry;
    variables->entries.items[variables->entries.count] = NULL;
    return 0;
}

int variables_inherit(struct variables *variables)
{
    int rc = 0;

    if (!ARRAY_RESERVE(&variables->entries, variables->entries.count + 1))
        return -ENOMEM;
    variables->entries.items[variables->entries.count] = NULL;
    for (char **entry = environ; rc == 0 && entry && *entry; entry++)
        rc = append(variables, strdup(*entry));
    return rc;
}

static char **find(const struct variables *variables, const char *name)
{
    size_t length = strlen(name);

    ARRAY_EACH(entry, &variables->entries)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return entry;
    return NULL;
}

int variables_set(struct variables *variables, const char *name, const char *value)
{
    char **earlier = find(variables, name);
    struct buffer text = {0};

    buffer_printf(&text, "%s=%s", name, value);
    char *entry = buffer_take(&text);
    if (!earlier || !entry)
        return append(variables, entry);
    free(*earlier);
    *earlier = entry;
    return 0;
}

const char *variables_get(const struct variables *variables, const char *name)
{
    char **entry = find(variables, name);

    return entry ? *entry + strlen(name) + 1 : NULL;
}

void variables_free(struct variables *variables)
{
    ARRAY_EACH(entry, &variables->entries)
        free(*entry);
    ARRAY_FREE(&variables->entries);
}
