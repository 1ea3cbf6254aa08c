/* Names and arguments of processes. Each function accepts NULL for an invocation that is unknown.
 */
#ifndef RUNCHART_RECORD_TREE_INVOCATION_H
#define RUNCHART_RECORD_TREE_INVOCATION_H

#include "base/buffer.h"
#include "record/tree/tree.h"

/* These two return NULL if memory ran out. `scratch` is kept between calls to spare allocations. */
struct invocation *invocation_new(const struct process_exec *exec, bool mask_secrets,
                                  struct buffer *scratch);
struct invocation *invocation_renamed(const struct invocation *invocation, const char *kernel_name);

/* Whether its name is the kernel's, which may be cut short. */
bool invocation_has_name(const struct invocation *invocation, const char *kernel_name);

struct invocation *invocation_share(struct invocation *invocation);
void invocation_release(struct invocation *invocation);

#endif
