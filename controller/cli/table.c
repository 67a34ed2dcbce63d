#include "cli/table.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/subcommand.h"

/* A NULL row stands for the headings. */
static const char *cell(const json_t *row, const sl_column *column)
{
    return row ? sl_or(sl_json_str(row, column->key), "-") : column->heading;
}

static void print_row(const sl_column *columns, size_t count, const size_t *widths,
                      const json_t *row)
{
    for (size_t i = 0; i + 1 < count; i++)
        sl_print_escaped("%-*s  ", (int)widths[i], cell(row, &columns[i]));
    sl_print_escaped("%s\n", cell(row, &columns[count - 1]));
}

void sl_print_table(const sl_column *columns, const json_t *rows,
                    void (*print_notes)(const json_t *row))
{
    SL_AUTO_ARENA arena = {0};
    SL_LIST(size_t) widths = {0};
    for (const sl_column *column = columns; column->heading; column++) {
        size_t width = strlen(column->heading);
        SL_JSON_EACH (row, rows)
            width = SL_MAX(width, strlen(cell(row, column)));
        *SL_PUSH(&arena, widths) = width;
    }
    print_row(columns, widths.count, widths.items, NULL);
    SL_JSON_EACH (row, rows) {
        print_row(columns, widths.count, widths.items, row);
        if (print_notes)
            print_notes(row);
    }
}
