/* Writing a run as a page or a picture, by the name of the file. */
#ifndef RUNCHART_REPORT_FILE_H
#define RUNCHART_REPORT_FILE_H

#include "report/picture/picture.h"

struct report_format {
    bool is_page;
    enum picture_format picture; /* otherwise */
};

/* From "html", "htm", "svg", "png" or "pdf", in either case. */
bool report_format_find(const char *name, struct report_format *format);

/* From the path's extension; fails with -EINVAL, and says which there are. */
int report_format_of(const char *path, struct report_format *format, struct error *err);

/* For use before a long run: whether the extension is known and the folder can be written to. */
int report_file_check(const char *path, struct error *err);

/* Writes with the default options. On failure an existing file is unchanged. */
int report_file_write(const struct run *run, const char *path, struct error *err);

#endif
