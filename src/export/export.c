#include "export/export.h"

#include <string.h>
#include <unistd.h>

#include "analyze/python/profile.h"
#include "base/file.h"
#include "base/output.h"
#include "base/temporary.h"

static const struct exporter *const exporters[] = {
    &chrome_exporter, &csv_exporter, &sqlite_exporter, &folded_exporter, &pprof_exporter,
};

const struct exporter *exporter_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(exporters); i++)
        if (strcmp(exporters[i]->name, name) == 0)
            return exporters[i];
    return NULL;
}

/* For a pipe or device, which a library cannot seek in. */
static int write_through_copy(const struct exporter *exporter, const struct run *run,
                              const struct export_options *options, FILE *out, struct error *err)
{
    const char *folder = getenv("TMPDIR");
    char path[4096], block[1 << 16];
    ssize_t size = 0;

    snprintf(path, sizeof(path), "%s/runchart-XXXXXX", folder && *folder ? folder : "/tmp");
    temporary_remember(path);
    int fd = mkstemp(path);
    int rc = fd < 0 ? error_system(err, "cannot create %s", path)
                    : exporter->write_file(run, options, path, err);
    if (fd >= 0)
        unlink(path);
    temporary_forget(path);
    while (rc == 0 && (size = read(fd, block, sizeof(block))) > 0)
        fwrite(block, 1, (size_t)size, out);
    if (size < 0)
        rc = error_system(err, "cannot read %s", path);
    file_close(&fd);
    return rc;
}

static int write_stream(const struct exporter *exporter, const struct run *run,
                        const struct export_options *options, FILE *out, struct error *err)
{
    struct python_profile profile;

    if (exporter != &folded_exporter && exporter != &pprof_exporter)
        return exporter->write_stream(run, options, out, err);
    int rc = python_profile_build(run, &profile) < 0
                 ? error_no_memory(err)
                 : exporter->write_stream(&profile.run, options, out, err);
    python_profile_free(&profile);
    return rc;
}

int export_run(const struct exporter *exporter, const struct run *run,
               const struct export_options *options, const char *path, struct error *err)
{
    struct output output;
    int rc = output_open(&output, path, 0666, err);

    if (rc < 0)
        return rc;
    if (exporter->write_stream) {
        rc = write_stream(exporter, run, options, output.stream, err);
    } else {
        rc = output.temporary ? exporter->write_file(run, options, output.temporary, err)
                              : write_through_copy(exporter, run, options, output.stream, err);
        if (rc < 0)
            error_prepend(err, "cannot write %s", output.path);
    }
    if (rc == 0)
        return output_commit(&output, err);
    output_discard(&output);
    return rc;
}
