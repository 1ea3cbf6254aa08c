/* Where one version of CPython keeps what the reader needs. Only 64-bit builds are known. */
#ifndef RUNCHART_RECORD_PYTHON_LAYOUT_H
#define RUNCHART_RECORD_PYTHON_LAYOUT_H

#include "record/python/remote.h"

/* Offsets in bytes, unless a name says otherwise. scripts/python-layouts says what each one is. */
/* clang-format off */
#define LAYOUT_FIELDS(X) \
    X(runtime_interpreters) X(runtime_gil) X(gil_size) \
    X(interpreter_next) X(interpreter_threads) X(interpreter_gil) \
    X(thread_next) X(thread_interpreter) X(thread_pthread) X(thread_tid) X(thread_frame) \
    X(thread_cframe) X(thread_chunk) X(thread_chunk_top) X(cframe_frame) \
    X(frame_previous) X(frame_code) X(frame_position) X(frame_owner) X(frame_copy_index) \
    X(frame_locals) X(frame_values) X(frame_top) X(frame_depth) \
    X(code_file) X(code_name) X(code_flags) X(code_first_line) X(code_lines) \
    X(code_bytecode) X(code_copies) \
    X(object_type) X(object_size) X(bytes_data) X(tuple_items) X(dict_values) \
    X(text_length) X(text_state) X(text_kind_bit) X(text_ascii_data) X(text_compact_data) \
    X(type_name) X(type_size) X(type_weak_list) X(type_dict) X(set_mask) X(set_table) \
    X(weak_object) X(weak_callback) X(weak_next) X(function_defaults) \
    X(coroutine_frame) X(coroutine_state)
/* clang-format on */

enum {
    /* No offset of a field within a frame, a thread's state or a code object reaches this. */
    LAYOUT_STRUCT_BYTES = 512,
    /* Stands for a field that the version does not have, since 0 is the offset of some. */
    LAYOUT_ABSENT = -1,
};

#define LAYOUT_FIELD(name) int32_t name;
struct layout {
    int minor; /* of 3.x */
    bool free_threaded;
    LAYOUT_FIELDS(LAYOUT_FIELD)
};
#undef LAYOUT_FIELD

/*
 * The layout of Python 3.minor. From 3.13 on, the table at the start of its `runtime` says whether
 * it is free-threaded, and overrides what it lists. False if the version or the table is unknown.
 */
bool layout_find(struct remote *remote, uint64_t runtime, int minor, struct layout *out);

#endif
