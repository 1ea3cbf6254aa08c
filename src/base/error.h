/* Errors: a function returns zero or a negative errno, and describes the failure here. */
#ifndef RUNCHART_BASE_ERROR_H
#define RUNCHART_BASE_ERROR_H

#include <errno.h>

#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))
#define UNUSED __attribute__((unused))

struct error {
    char message[1024]; /* raw: may hold any bytes of a user's file name */
};

/* Sets the message and returns code. In all of these, err may be NULL. */
#define error_set(err, code, ...) (error_describe((err), __VA_ARGS__), (code))

/* As error_set with -errno, and with ": " and the system's text for it appended. */
#define error_system(err, ...) error_negative(error_describe_errno((err), __VA_ARGS__))

/* Puts the text and ": " in front of the message, for example a file's name. Returns code. */
#define error_prefix(err, code, ...) (error_prepend((err), __VA_ARGS__), (code))

#define error_no_memory(err) error_set((err), -ENOMEM, "out of memory")

/* These leave errno as it was. The macros above let static analysis see the returned code. */
void error_describe(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
int error_describe_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prepend(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int error_negative(int code)
{
    return code < 0 ? code : -EIO;
}

#endif
