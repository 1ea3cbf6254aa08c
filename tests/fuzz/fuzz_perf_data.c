/* perf is not ours to fuzz, so a stand-in prints the file after its signature, and may fail. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile_target.h"

static char folder[] = "/tmp/runchart-fuzz-XXXXXX", script[sizeof(folder) + sizeof("/perf")];

static void remove_stand_in(void)
{
    unlink(script);
    rmdir(folder);
}

static void install_stand_in(void)
{
    if (!mkdtemp(folder))
        abort();
    snprintf(script, sizeof(script), "%s/perf", folder);
    FILE *file = fopen(script, "w");

    if (!file)
        abort();
    fputs("#!/bin/sh\nPATH=/usr/bin:/bin\ntail -c +9 /dev/stdin\n! grep fail /dev/stdin >&2\n",
          file);
    fclose(file);
    chmod(script, 0700);
    setenv("PATH", folder, 1);
    atexit(remove_stand_in);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!*script)
        install_stand_in();
    return fuzz_profile(&perf_data_importer, bytes, size);
}
