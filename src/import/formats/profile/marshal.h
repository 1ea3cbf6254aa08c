/* The part of Python's marshal format that profiles use, in the versions of Python 2 and 3. */
#ifndef RUNCHART_IMPORT_FORMATS_PROFILE_MARSHAL_H
#define RUNCHART_IMPORT_FORMATS_PROFILE_MARSHAL_H

#include "import/source/input.h"

enum marshal_type {
    MARSHAL_OTHER,
    MARSHAL_NUMBER,
    MARSHAL_TEXT,
    MARSHAL_TUPLE,
    MARSHAL_DICT, /* its members are keys and values in turn */
};

struct marshal_value {
    enum marshal_type type;
    uint32_t count; /* of a container's members */
    union {
        double number;
        const char *text; /* interned */
        size_t first;     /* of its members */
    };
};

/* A zeroed one is empty. */
struct marshal {
    struct marshal_value root;
    ARRAY(struct marshal_value) members;
    struct pool texts;
};

/* Reads one dictionary. If it is cut off, the input is marked so, and the whole entries remain. */
int marshal_read_dict(struct input *in, struct marshal *out, struct error *err);
void marshal_free(struct marshal *marshal);

/* MARSHAL_OTHER if there is no such member. */
static inline struct marshal_value marshal_member(const struct marshal *marshal,
                                                  struct marshal_value of, size_t index)
{
    return of.type >= MARSHAL_TUPLE && index < of.count ? marshal->members.items[of.first + index]
                                                        : (struct marshal_value){0};
}

#endif
