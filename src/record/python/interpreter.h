/* Finds out whether a process is a Python interpreter, and which. */
#ifndef RUNCHART_RECORD_PYTHON_INTERPRETER_H
#define RUNCHART_RECORD_PYTHON_INTERPRETER_H

#include "record/python/reader.h"

/* The programs and libraries that have been looked into. A zeroed one is empty. */
struct interpreter_files {
    ARRAY(struct interpreter_file) files;
    struct map by_identity;
    struct buffer maps;
};

enum interpreter_verdict {
    INTERPRETER_NONE, /* or not yet */
    INTERPRETER_READABLE,
    INTERPRETER_UNSUPPORTED,
    INTERPRETER_REFUSED, /* the kernel keeps the recorder from its memory, whatever it is */
};

/* "Python 3.12", "PyPy", or "" while nothing is known. */
struct interpreter_name {
    char text[48];
};

/* Looks at the process of the reader's remote. If it is readable, the reader is set up for it. */
enum interpreter_verdict interpreter_find(struct interpreter_files *files, struct reader *reader,
                                          struct interpreter_name *name);
void interpreter_files_free(struct interpreter_files *files);

#endif
