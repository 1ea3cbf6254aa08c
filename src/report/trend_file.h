/* Writing a trend as a page or a picture, by the name of the file. */
#ifndef RUNCHART_REPORT_TREND_FILE_H
#define RUNCHART_REPORT_TREND_FILE_H

#include "analyze/trend/trend.h"

/* The limits are judged. On failure an existing file is unchanged. */
int trend_file_write(const struct trend *trend, const limit_array *limits, const char *path,
                     struct error *err);

#endif
