/* What the headings of a GPU log mean: nvidia-smi's, and those that scripts make up. */
#ifndef RUNCHART_IMPORT_FORMATS_GPU_LOG_COLUMNS_H
#define RUNCHART_IMPORT_FORMATS_GPU_LOG_COLUMNS_H

#include "import/formats/gpu_log/log.h"
#include "import/text/cells.h"

struct column {
    enum gpu_field field;
    double scale;      /* to the field's unit, for a cell without a unit of its own */
    int rank;          /* of two columns with one field, the lower is used */
    bool is_whole;     /* nvidia-smi writes no fraction there */
    bool has_odd_unit; /* ignored, though its name is that of a reading */
};

/* Programs whose headings mean something else elsewhere. */
enum dialect {
    DIALECT_NONE,
    DIALECT_MONITOR,     /* nvidia-smi dmon and pmon */
    DIALECT_AMD_METRIC,  /* amd-smi metric */
    DIALECT_AMD_MONITOR, /* amd-smi monitor */
    DIALECT_AMD_PROCESS, /* amd-smi process */
    DIALECT_PROCESSES,   /* any other table with a pid, as from --query-compute-apps */
};

struct header {
    ARRAY(struct column) columns;
    const char *separator;
    size_t known_count, reading_count;
    bool is_about_gpus; /* by its own words, which other tables would not have */
    enum dialect dialect;
    bool lists_processes, has_time;
};

/* Reads a line as a header, with whichever separator makes most sense of it. */
void header_read(struct header *header, struct cells *cells, const char *line);

/* If the line states the columns' units, takes them and returns true. */
bool header_read_units(struct header *header, struct cells *cells, const char *line);

/* What a value in that unit must be multiplied by; NaN if the field cannot have the unit. */
double column_scale(enum gpu_field field, const char *unit);

#endif
