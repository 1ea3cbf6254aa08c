/* From an address in a process to a function's name. One thread at a time may use these. */
#ifndef RUNCHART_SYMBOLS_SPACE_H
#define RUNCHART_SYMBOLS_SPACE_H

#include <sys/stat.h>

#include "base/buffer.h"
#include "symbols/module.h"
#include "symbols/table.h"

/* The files that have been read, shared by any number of processes. A zeroed one is empty. */
struct symbols {
    ARRAY(struct code_file *) files;
    struct pool paths;
    struct buffer made_name;
    const char *missing_path;   /* the first file that was needed and could not be read */
    const char *uncertain_path; /* the first that was used though it may not be the one that ran */
};

/* Supplies code that has a name but no file, such as "[vdso]". The bytes are copied. */
void symbols_add_image(struct symbols *symbols, const char *name, const void *bytes, size_t size);

/* Free every address space first. */
void symbols_free(struct symbols *symbols);

/* Opens a path that someone else chose, only if it is a plain file. A descriptor, or -1. */
int symbols_open_regular(const char *path, struct stat *status);

struct mapping {
    uint64_t start, end, offset;
    const char *path; /* NULL or "" for memory without a file */
    uint64_t inode;   /* or 0 */
    int64_t wall_ns;  /* Unix time at which it was mapped, or UNKNOWN: a newer file is not it */
    struct code_file *file; /* set here, at its first use */
    bool looked_up;
};

/* What one process has mapped. Zero it and set `symbols`. */
struct address_space {
    struct symbols *symbols;
    ARRAY(struct mapping) mappings; /* by address */
    char root[32];                  /* a folder that shows files as the process sees them, or "" */
    char jit_path[32];              /* its map of code compiled while running, or "" */
    struct symbol_table jit;
    off_t jit_bytes_read;
};

/* Replaces whatever lay in the range. False if memory ran out. */
bool address_space_map(struct address_space *space, struct mapping mapping);

/* Maps the code in one line of the form of /proc/PID/maps. False if it has another form. */
bool address_space_map_line(struct address_space *space, const char *line, int64_t wall_ns);

/* Adds the mappings of `from`, as a fork does. */
bool address_space_copy(struct address_space *to, const struct address_space *from);

/* Empties it, as an exec does, and frees its memory. */
void address_space_clear(struct address_space *space);

/* Reads what has been added to the JIT map. */
void address_space_refresh_jit(struct address_space *space);

struct code_place {
    const struct mapping *mapping; /* or NULL */
    struct module *module;         /* or NULL */
    uint64_t address;              /* in the module, or else in the file or the process */
};

struct code_place address_space_locate(struct address_space *space, uint64_t address);

struct code_name {
    const char *function; /* "libfoo.so+0x1a20" or "0x7f31c0" if it has no name */
    const char *module;   /* the file's path, or NULL */
    bool named;
};

/* The texts last until the next call. For a return address, pass the address before it. */
struct code_name address_space_name(struct address_space *space, uint64_t address);

#endif
