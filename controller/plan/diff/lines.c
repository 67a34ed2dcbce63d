#include "plan/diff/lines.h"

#include <string.h>

#include "base/text.h"

#define CONTEXT 2
/* Two texts whose changed parts have more pairs of lines than this count as replaced. */
#define MAX_PAIRS 1000000

sl_strings diff_split_lines(sl_arena *arena, const char *text)
{
    sl_strings lines = {0};
    for (char *rest = sl_arena_strdup(arena, text); !sl_empty(rest);)
        *SL_PUSH(arena, lines) = strsep(&rest, "\n");
    return lines;
}

/* Cell [i * (to.count + 1) + j] has the length of the longest subsequence that from[i..] and
 * to[j..] share. NULL if the table would be too large. */
static const uint16_t *shared_lengths(sl_arena *arena, sl_strings from, sl_strings to)
{
    if (from.count * to.count > MAX_PAIRS)
        return NULL;
    size_t width = to.count + 1;
    uint16_t *table = SL_NEW(arena, uint16_t, (from.count + 1) * width);
    for (size_t i = from.count; i-- > 0;) {
        for (size_t j = to.count; j-- > 0;) {
            uint16_t *cell = &table[i * width + j];
            *cell = sl_equal(from.items[i], to.items[j]) ? (uint16_t)(cell[width + 1] + 1)
                                                         : SL_MAX(cell[width], cell[1]);
        }
    }
    return table;
}

/* Every line of both texts, in order. */
static diff_lines align(sl_arena *arena, sl_strings from, sl_strings to)
{
    diff_lines all = {0};
    size_t head = 0, tail = 0, shorter = SL_MIN(from.count, to.count);
    for (; head < shorter && sl_equal(from.items[head], to.items[head]); head++)
        *SL_PUSH(arena, all) = (diff_line){' ', head + 1, from.items[head]};
    while (head + tail < shorter &&
           sl_equal(from.items[from.count - 1 - tail], to.items[to.count - 1 - tail]))
        tail++;

    sl_strings a = {from.count ? from.items + head : NULL, from.count - head - tail};
    sl_strings b = {to.count ? to.items + head : NULL, to.count - head - tail};
    const uint16_t *table = shared_lengths(arena, a, b);
    for (size_t i = 0, j = 0, width = b.count + 1; i < a.count || j < b.count;) {
        bool both = i < a.count && j < b.count;
        char sign = i < a.count ? '-' : '+';
        if (both && table && sl_equal(a.items[i], b.items[j]))
            sign = ' ';
        else if (both && table && table[(i + 1) * width + j] < table[i * width + j + 1])
            sign = '+';
        *SL_PUSH(arena, all) =
            (diff_line){sign, head + i + 1, sign == '+' ? b.items[j] : a.items[i]};
        i += sign != '+';
        j += sign != '-';
    }
    for (size_t i = from.count - tail; i < from.count; i++)
        *SL_PUSH(arena, all) = (diff_line){' ', i + 1, from.items[i]};
    return all;
}

static bool is_near_change(diff_lines all, size_t at)
{
    for (size_t i = at - SL_MIN(at, CONTEXT); i < all.count && i <= at + CONTEXT; i++)
        if (all.items[i].sign != ' ')
            return true;
    return false;
}

diff_lines diff_lines_between(sl_arena *arena, sl_strings from, sl_strings to)
{
    diff_lines all = align(arena, from, to), shown = {0};
    bool showing = false;
    for (size_t i = 0; i < all.count; i++) {
        bool near = is_near_change(all, i);
        if (near && !showing)
            *SL_PUSH(arena, shown) = (diff_line){'@', all.items[i].row, ""};
        if (near)
            *SL_PUSH(arena, shown) = all.items[i];
        showing = near;
    }
    return shown;
}
