#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void compose(struct error *err, const char *cause, const char *format, va_list args)
    PRINTF_LIKE(3, 0);

static void compose(struct error *err, const char *cause, const char *format, va_list args)
{
    int saved = errno;
    struct error text;

    /* Through a copy, since the cause or an argument may be the old message. */
    vsnprintf(text.message, sizeof(text.message), format, args);
    size_t used = strlen(text.message);
    if (cause)
        snprintf(text.message + used, sizeof(text.message) - used, ": %s", cause);
    if (err)
        *err = text;
    errno = saved;
}

void error_describe(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    compose(err, NULL, format, args);
    va_end(args);
}

int error_describe_errno(struct error *err, const char *format, ...)
{
    int code = errno;
    va_list args;

    va_start(args, format);
    compose(err, strerror(code), format, args);
    va_end(args);
    return -code;
}

void error_prepend(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    compose(err, err ? err->message : NULL, format, args);
    va_end(args);
}
