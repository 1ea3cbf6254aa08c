/* runchart's own recordings. */
#include "import/formats/importer.h"

static int read_recording(struct input *in, struct run_writer *out, struct error *err)
{
    return store_read(input_as_source(in), out, err);
}

const struct importer recording_importer = {"runchart", store_recognizes, read_recording,
                                            IMPORTER_BINARY};
