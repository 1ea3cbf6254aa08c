/* The commit of a git checkout. It is read from the files, so that git need not be there, or run.
 */
#ifndef RUNCHART_RECORD_ENVIRONMENT_COMMIT_H
#define RUNCHART_RECORD_ENVIRONMENT_COMMIT_H

#include <stdbool.h>

struct commit {
    char id[65]; /* SHA-1 or SHA-256, in hexadecimal */
};

/* What HEAD is in the checkout that holds the working folder. False if that cannot be told. */
bool commit_of_working_folder(struct commit *out);

#endif
