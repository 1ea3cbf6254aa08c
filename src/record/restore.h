/*
 * A job may do anything to its folder: remove the recording, move it, write over it, or put an
 * early copy back, as `git stash -u` does. Nothing is mended while it runs, which it might notice.
 */
#ifndef RUNCHART_RECORD_RESTORE_H
#define RUNCHART_RECORD_RESTORE_H

#include "record/destination.h"

/*
 * Once the recording is written, makes its name lead to all of it again. Where that cannot be done
 * it goes elsewhere: the result is then 1, with a new destination->path, and `err` says why.
 */
int restore_recording(struct destination *destination, struct error *err);

/* For a command that could not be run after all: leaves the name as it was found. */
void restore_replaced_file(struct destination *destination);

/* Makes the folder that the file is to be in, in case the job has removed that. */
int restore_folder_of(const char *path, struct error *err);

#endif
