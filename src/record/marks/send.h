/* Sends one message to the recorder that this process runs under. */
#ifndef RUNCHART_RECORD_MARKS_SEND_H
#define RUNCHART_RECORD_MARKS_SEND_H

#include "base/error.h"
#include "model/message.h"

/* Stamps it with the present time. Outside a recording it does nothing, which is no error. */
int marks_send(enum message_kind kind, const char *name, struct error *err);

#endif
