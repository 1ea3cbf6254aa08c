/* Reads many runs of a job one at a time, and any of them again later. */
#ifndef RUNCHART_LOAD_RUN_LIST_H
#define RUNCHART_LOAD_RUN_LIST_H

#include "load/load.h"

struct run_list;

struct run_list_visitor {
    /* The run lasts until the call returns. Runs are numbered from 0 in the order of these calls.
     */
    int (*run)(void *context, const char *name, const struct run *run, struct error *err);
    void (*left_out)(void *context, const char *why);
    void *context;
};

/*
 * A path is one run, or a folder or archive of them. Fails if one does not exist, or if none can be
 * used. The options must outlive *out, which the caller frees in any case.
 */
int run_list_read(char *const *paths, size_t count, const struct load_options *options,
                  const struct run_list_visitor *visitor, struct run_list **out, struct error *err);

/* The run lasts until the next call. */
int run_list_reread(struct run_list *list, size_t number, const struct run **out,
                    struct error *err);
void run_list_free(struct run_list *list);

#endif
