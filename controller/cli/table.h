/* table.h: prints JSON objects as the rows of a table. */
#pragma once

#include <jansson.h>

typedef struct sl_column {
    const char *heading, *key;
} sl_column;

/* `columns` ends with {0}. `print_notes` is optional, and runs after each row. */
void sl_print_table(const sl_column *columns, const json_t *rows,
                    void (*print_notes)(const json_t *row));
