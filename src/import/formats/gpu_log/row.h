/* Reads the cells of one row of a GPU log. */
#ifndef RUNCHART_IMPORT_FORMATS_GPU_LOG_ROW_H
#define RUNCHART_IMPORT_FORMATS_GPU_LOG_ROW_H

#include "import/formats/gpu_log/columns.h"

struct row_reader {
    struct gpu_log log;
    struct header header;
    struct cells cells;
    struct buffer scratch;
    char decimal_mark; /* as stated, or as an earlier number has shown it; or 0 */
    struct error *err;
};

/*
 * False if the line is not a row under the header; a doubtful number also fails log.lines. The
 * row's texts are those in `cells`.
 */
bool row_read(struct row_reader *reader, const char *line, struct gpu_row *row);

#endif
