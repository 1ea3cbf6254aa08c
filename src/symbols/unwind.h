/* From a thread's registers and a copy of the top of its stack to the calls that it is in. */
#ifndef RUNCHART_SYMBOLS_UNWIND_H
#define RUNCHART_SYMBOLS_UNWIND_H

#include "symbols/space.h"

/* DWARF's numbers for this machine's registers. Elsewhere only the innermost frame is known. */
#if defined(__x86_64__)
#define UNWIND_SUPPORTED 1
enum {
    UNWIND_FRAME_POINTER = 6,
    UNWIND_STACK_POINTER = 7,
    UNWIND_REGISTERS = 17
};
#else
#ifdef __aarch64__
#define UNWIND_SUPPORTED 1
#endif
enum {
    UNWIND_FRAME_POINTER = 29,
    UNWIND_STACK_POINTER = 31,
    UNWIND_REGISTERS = 32
};
#endif

struct thread_state {
    uint64_t pc;
    uint64_t registers[UNWIND_REGISTERS];
    const void *stack; /* the bytes from the stack pointer up */
    size_t stack_size;
};

/*
 * Fills `addresses`, innermost first, each inside the instruction that was running or calling.
 * Returns their number. *cut says whether callers lie beyond the copy or the capacity.
 */
size_t unwind_stack(struct address_space *space, const struct thread_state *thread,
                    uint64_t *addresses, size_t capacity, bool *cut);

#endif
