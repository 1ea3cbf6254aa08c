#include "record/os/variables.h"

#include <string.h>
#include <unistd.h>
#ifndef RUNCHART_POSIX
#include <sys/auxv.h>
#endif

#include "base/file.h"
#include "record/os/procfs.h"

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

/*
 * The loader takes LD_LIBRARY_PATH, TMPDIR and more from a program with file capabilities, which
 * its command does not inherit. Their text is still where the kernel put it, though such a program
 * may not open its own /proc/self/environ.
 */
static bool find_original(const char **start UNUSED, const char **end UNUSED)
{
#ifndef RUNCHART_POSIX
    struct proc_stat self;
    char text[2048];

    if (getauxval(AT_SECURE) && getuid() == geteuid() && getgid() == getegid() &&
        file_read_small(AT_FDCWD, "/proc/self/stat", text, sizeof(text)) > 0 &&
        procfs_parse_stat(text, &self) && self.environment_start > 0) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        *start = (const char *)(uintptr_t)self.environment_start;
        *end = *start + (self.environment_end - self.environment_start);
        return true;
    }
#endif
    return false;
}

int variables_inherit(struct variables *variables)
{
    const char *start, *end;
    int rc = 0;

    if (!ARRAY_RESERVE(&variables->entries, variables->entries.count + 1))
        return -ENOMEM;
    variables->entries.items[variables->entries.count] = NULL;
    if (find_original(&start, &end)) {
        for (const char *entry = start; rc == 0 && entry < end; entry += strlen(entry) + 1)
            rc = append(variables, strdup(entry));
        return rc;
    }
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
