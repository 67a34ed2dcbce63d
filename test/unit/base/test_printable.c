#include "base/alloc.h"
#include "base/printable.h"
#include "support/check.h"

/* NOLINTBEGIN(misc-misleading-bidirectional) */
static const struct row {
    const char *name, *text, *want;
} rows[] = {
    {"letters of any script stay", "é ✔ שלום\ta\\b", "é ✔ שלום\ta\\b"},
    {"C0 controls are escaped", "a\n\r\033[2J", "a\\n\\x0d\\x1b[2J"},
    {"DEL and C1 controls are escaped as in JSON", "\177\302\233", "\\u007f\\u009b"},
    {"bidirectional controls are escaped", "\342\200\256\342\201\246", "\\u202e\\u2066"},
    {"a lone C1 byte is escaped", "\233m\342\200", "\\x9bm\\xe2\\x80"},
    {"no text is empty", NULL, ""},
};
/* NOLINTEND(misc-misleading-bidirectional) */

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_FREE char *got = sl_printable(row->text);
    assert_string_equal(got, row->want);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
