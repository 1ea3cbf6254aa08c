/* runchart's own recordings. */
#include "import/formats/importer.h"

static int read_recording(struct input *in, struct run_writer *out, struct error *err)
{
    const struct store_window *window = in->job->settings.window;
    int rc = window && in->is_operand && in->fd
                 ? store_read_window(*in->fd, *window, input_as_source(in), out, err)
                 : STORE_NO_INDEX;

    return rc == STORE_NO_INDEX ? store_read(input_as_source(in), out, err) : rc;
}

const struct importer recording_importer = {"runchart", store_recognizes, read_recording,
                                            IMPORTER_BINARY};
