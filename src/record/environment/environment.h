/* What a reader needs to repeat a measurement, as far as it is cheap to find out. */
#ifndef RUNCHART_RECORD_ENVIRONMENT_ENVIRONMENT_H
#define RUNCHART_RECORD_ENVIRONMENT_ENVIRONMENT_H

#include "record/session/session.h"

/* Texts are empty when unknown. */
struct environment {
    char host[256];
    char os[256];
    char kernel[256]; /* with the machine's architecture */
    char cpu_model[256];
    char cpu_governor[64];
    char boot_id[64];
};

void environment_read(const char *proc_root, const char *sys_root, struct environment *out);

/* The variables that bear on performance and hold no secrets, then NULL. No others are stored. */
extern const char *const environment_settings[];

/* The value of the variable that PyTorch's GPU allocator would go by, or NULL. */
const char *environment_allocator_setting(void);

/* Writes the description and the settings into a recording. */
extern const struct source environment_source;

#endif
