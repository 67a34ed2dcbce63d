#include "lang/condition/gaps.h"

/* One of the result's own. What filter() makes of it is another list, whose length is 0 also when
 * all is well. */
typedef struct empty_list {
    const sl_values *list;
    bool read, counted;
} empty_list;

struct sl_gaps {
    SL_LIST(empty_list) lists;
    bool found_nil;
};

static void add_lists(sl_arena *arena, sl_gaps *gaps, sl_value value)
{
    if (value.type == SL_TYPE_MAP)
        SL_EACH (member, *value.map)
            add_lists(arena, gaps, member->value);
    if (value.type != SL_TYPE_LIST)
        return;
    if (value.list->count == 0)
        *SL_PUSH(arena, gaps->lists) = (empty_list){value.list};
    SL_EACH (item, *value.list)
        add_lists(arena, gaps, *item);
}

sl_gaps *sl_gaps_of(sl_arena *arena, sl_value result)
{
    sl_gaps *gaps = SL_NEW(arena, sl_gaps, 1);
    add_lists(arena, gaps, result);
    return gaps;
}

static empty_list *find(const sl_gaps *gaps, sl_value value)
{
    if (gaps && value.type == SL_TYPE_LIST && value.list->count == 0)
        SL_EACH (each, gaps->lists)
            if (each->list == value.list)
                return each;
    return NULL;
}

void sl_gaps_note_read(sl_gaps *gaps, sl_value value)
{
    empty_list *found = find(gaps, value);
    if (found)
        found->read = true;
}

void sl_gaps_note_length(sl_gaps *gaps, sl_value value)
{
    empty_list *found = find(gaps, value);
    if (found)
        found->counted = true;
}

void sl_gaps_note_nil_test(sl_gaps *gaps, sl_value value)
{
    if (gaps && value.type == SL_TYPE_NIL)
        gaps->found_nil = true;
}

bool sl_gaps_are_provided_for(const sl_gaps *gaps)
{
    bool tested = gaps->found_nil;
    SL_EACH (each, gaps->lists) {
        if (each->read && !each->counted)
            return false;
        tested |= each->counted;
    }
    return tested;
}
