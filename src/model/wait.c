#include "model/wait.h"

const char *wait_kind_name(enum wait_kind kind)
{
#define WAIT_KIND_NAME(constant, name) name,
    static const char *const names[] = {WAIT_KIND_TABLE(WAIT_KIND_NAME)};
#undef WAIT_KIND_NAME

    return names[kind];
}
