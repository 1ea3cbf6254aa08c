/*
 * A quick reader for the bulk of a long JSON list. It takes only what is strictly valid, and leaves
 * anything else, and every message, to json_read. Several threads may use it at once.
 */
#ifndef RUNCHART_IMPORT_TEXT_JSON_ITEMS_H
#define RUNCHART_IMPORT_TEXT_JSON_ITEMS_H

#include "import/text/json_reader.h"

/*
 * Reads objects that each follow a comma, as tokens whose depth starts at 0. Returns the size of
 * the whole ones. The reader may also have had some tokens of the next. `most_depth` is how many
 * containers may be open at once.
 */
size_t json_read_items(const char *bytes, size_t size, size_t most_depth,
                       struct json_reader *reader);

#endif
