/* printable.h: makes text from a chart, a plugin or a server safe to put in a log or on a terminal.
 */
#pragma once

/* A copy that cannot start a line, steer a terminal or reorder what is shown. The caller frees it.
 *
 * A line break becomes \n. Other C0 controls but tab, and bytes that are not UTF-8, become \x1b.
 * DEL, C1 controls, line separators and bidirectional controls become \u202e. JSON on one line has
 * only the last kind, so it stays the same JSON. */
char *sl_printable(const char *text);
