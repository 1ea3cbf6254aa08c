/*
 * libdw finds each frame's rules, and this applies them. Its own unwinder wants a session for each
 * process, which would read the C library again for every short one.
 */
#include "symbols/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

struct walk {
    const struct thread_state *thread;
    uint64_t pc, registers[UNWIND_REGISTERS];
    uint64_t frame_address; /* DWARF's CFA: the caller's stack pointer */
    bool interrupted;       /* pc is an instruction that was about to run, not a return address */
    bool beyond_copy;       /* the last read lay above what was copied */
};

static bool read_word(struct walk *walk, uint64_t address, uint64_t *out)
{
    const struct thread_state *thread = walk->thread;
    uint64_t top = thread->registers[UNWIND_STACK_POINTER], offset = address - top;
    bool inside = thread->stack_size >= sizeof(*out) && offset <= thread->stack_size - sizeof(*out);

    walk->beyond_copy = !inside && address >= top;
    if (inside)
        memcpy(out, (const char *)thread->stack + offset, sizeof(*out));
    return inside;
}

static bool register_plus(const struct walk *walk, uint64_t number, uint64_t offset, uint64_t *out)
{
    if (number < UNWIND_REGISTERS)
        *out = walk->registers[number] + offset;
    return number < UNWIND_REGISTERS;
}

/* The operations that push a value. */
static bool operand(const struct walk *walk, const Dwarf_Op *op, uint64_t *out)
{
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return register_plus(walk, op->atom - DW_OP_breg0, op->number, out);
    if (op->atom == DW_OP_bregx)
        return register_plus(walk, op->number, op->number2, out);
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *out = op->atom - DW_OP_lit0;
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        *out = op->number;
    else if (op->atom == DW_OP_call_frame_cfa)
        *out = walk->frame_address;
    else
        return false;
    return true;
}

/* Those with two operands that linkers, compilers and hand-written code use for frames. */
static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool evaluate(struct walk *walk, const Dwarf_Op *ops, size_t count, uint64_t *out)
{
    uint64_t values[8];
    size_t depth = 0;

    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (depth < COUNT_OF(values) && operand(walk, op, &values[depth]))
            depth++;
        else if (depth > 0 && op->atom == DW_OP_plus_uconst)
            values[depth - 1] += op->number;
        else if (depth > 1 && combine(op->atom, &values[depth - 2], values[depth - 1]))
            depth--;
        else if (depth == 0 || op->atom != DW_OP_deref ||
                 !read_word(walk, values[depth - 1], &values[depth - 1]))
            return false;
    }
    if (depth > 0)
        *out = values[depth - 1];
    return depth > 0;
}

/* The caller's value of a register. False, leaving *out alone, if it is undefined or unread. */
static bool recover(struct walk *walk, Dwarf_Frame *rules, int number, uint64_t *out)
{
    Dwarf_Op memory[3], *ops;
    uint64_t address;
    size_t count;

    walk->beyond_copy = false;
    if (dwarf_frame_register(rules, number, memory, &ops, &count) != 0)
        return false;
    if (count == 0)
        return !ops && register_plus(walk, (uint64_t)number, 0, out);
    if (count == 1 && ops->atom == DW_OP_regx)
        return register_plus(walk, ops->number, 0, out);
    if (ops[count - 1].atom == DW_OP_stack_value)
        return evaluate(walk, ops, count - 1, out);
    return evaluate(walk, ops, count, &address) && read_word(walk, address, out);
}

static bool step_by_rules(struct walk *walk, Dwarf_Frame *rules)
{
    int return_register = dwarf_frame_info(rules, NULL, NULL, &walk->interrupted);
    uint64_t caller[UNWIND_REGISTERS];
    Dwarf_Op *ops;
    size_t count;

    if (return_register < 0 || dwarf_frame_cfa(rules, &ops, &count) != 0 || count == 0 ||
        !evaluate(walk, ops, count, &walk->frame_address) ||
        !recover(walk, rules, return_register, &walk->pc))
        return false;
    /* What cannot be recovered stays: an epilogue's rules point below the stack pointer. */
    memcpy(caller, walk->registers, sizeof(caller));
    for (int number = 0; number < UNWIND_REGISTERS; number++)
        recover(walk, rules, number, &caller[number]);
    caller[UNWIND_STACK_POINTER] = walk->frame_address;
    memcpy(walk->registers, caller, sizeof(caller));
    return true;
}

/* For code without rules, which is mostly that of JIT compilers. */
static bool step_by_frame_pointer(struct walk *walk)
{
    uint64_t record = walk->registers[UNWIND_FRAME_POINTER];

    if (record < walk->registers[UNWIND_STACK_POINTER] || record % sizeof(record) != 0 ||
        !read_word(walk, record + sizeof(record), &walk->pc))
        return false;
    walk->registers[UNWIND_STACK_POINTER] = record + 2 * sizeof(record);
    walk->interrupted = false;
    return read_word(walk, record, &walk->registers[UNWIND_FRAME_POINTER]);
}

static uint64_t current_address(const struct walk *walk)
{
    /* ARM's pointer authentication signs a return address in its upper bits. */
    uint64_t pc = walk->pc & ((UINT64_C(1) << 48) - 1);

    return walk->interrupted ? pc : pc - 1;
}

size_t unwind_stack(struct address_space *space, const struct thread_state *thread,
                    uint64_t *addresses, size_t capacity, bool *cut)
{
    struct walk walk = {.thread = thread, .pc = thread->pc, .interrupted = true};
    size_t count = 0;

    memcpy(walk.registers, thread->registers, sizeof(walk.registers));
    *cut = false;
    while (count < capacity) {
        uint64_t address = current_address(&walk), top = walk.registers[UNWIND_STACK_POINTER];
        struct code_place place = address_space_locate(space, address);
        if (count > 0 && !place.mapping)
            return count;
        addresses[count++] = address;

        Dwarf_Frame *rules = place.module ? module_frame_rules(place.module, place.address) : NULL;
        walk.beyond_copy = false;
        if (!(rules ? step_by_rules(&walk, rules) : step_by_frame_pointer(&walk))) {
            *cut = walk.beyond_copy;
            return count;
        }
        if (walk.registers[UNWIND_STACK_POINTER] == top && current_address(&walk) == address)
            return count;
    }
    *cut = true;
    return count;
}
