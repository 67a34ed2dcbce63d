/* Sprig's functions on maps. set, unset and the merges change their first argument. */
#include "lang/print.h"
#include "lang/template/functions.h"

static SL_BUILTIN(dict)
{
    sl_value map = sl_members_new(work);
    for (size_t i = 0; i < count; i += 2)
        sl_members_put(work, map, sl_value_text(work, args[i]),
                       i + 1 < count ? args[i + 1] : SL_STRING(""));
    return map;
}

static SL_BUILTIN(get)
{
    const sl_value *member = sl_members_get(args[0], args[1].text);
    return member ? *member : SL_STRING("");
}

static SL_BUILTIN(has_key)
{
    return SL_BOOL(sl_members_get(args[0], args[1].text) != NULL);
}

static SL_BUILTIN(set)
{
    sl_members_put(work, args[0], args[1].text, args[2]);
    return args[0];
}

static SL_BUILTIN(unset)
{
    sl_members_remove(work, args[0], args[1].text);
    return args[0];
}

SL_BUILTIN(sl_template_keys)
{
    sl_value keys = sl_list_new(work);
    for (size_t i = 0; i < count && !work->code; i++)
        SL_EACH (member, *args[i].map)
            sl_list_add(work, keys, SL_STRING(member->key));
    return keys;
}

SL_BUILTIN(sl_template_values)
{
    sl_value values = sl_list_new(work);
    SL_EACH (member, *args[0].map)
        sl_list_add(work, values, member->value);
    return values;
}

static SL_BUILTIN(pluck)
{
    sl_value found = sl_list_new(work);
    for (size_t i = 1; i < count; i++) {
        const sl_value *member = sl_members_get(args[i], args[0].text);
        if (member)
            sl_list_add(work, found, *member);
    }
    return found;
}

static SL_BUILTIN(pick)
{
    sl_value picked = sl_members_new(work);
    for (size_t i = 1; i < count; i++) {
        const sl_value *member = sl_members_get(args[0], args[i].text);
        if (member)
            sl_members_put(work, picked, args[i].text, *member);
    }
    return picked;
}

static SL_BUILTIN(omit)
{
    sl_value kept = sl_members_new(work);
    SL_EACH (member, *args[0].map)
        sl_members_put(work, kept, member->key, member->value);
    for (size_t i = 1; i < count; i++)
        sl_members_remove(work, kept, args[i].text);
    return kept;
}

/* dig KEY... DEFAULT MAP */
static SL_BUILTIN(dig)
{
    sl_value value = args[count - 1];
    for (size_t i = 0; i + 2 < count; i++)
        if (args[i].type != SL_TYPE_STRING)
            return sl_work_set_error(work, "a key must be a string, not %s",
                                     sl_type_name(args[i].type));
    for (size_t i = 0; i + 2 < count; i++) {
        if (value.type != SL_TYPE_MAP)
            return sl_work_set_error(work, "cannot read %.64s of %s", args[i].text,
                                     sl_type_name(value.type));
        const sl_value *member = sl_members_get(value, args[i].text);
        if (!member)
            return args[count - 2];
        value = *member;
    }
    return value;
}

static SL_BUILTIN(deep_copy)
{
    sl_value original = args[0];
    if (original.type < SL_TYPE_LIST || !sl_descend(work))
        return original;

    bool is_list = original.type == SL_TYPE_LIST;
    sl_value copy = is_list ? sl_list_new(work) : sl_members_new(work);
    for (size_t i = 0; is_list && i < original.list->count && !work->code; i++)
        sl_list_add(work, copy, deep_copy(work, &original.list->items[i], 1));
    for (size_t i = 0; !is_list && i < original.map->count && !work->code; i++)
        sl_members_put(work, copy, original.map->items[i].key,
                       deep_copy(work, &original.map->items[i].value, 1));
    sl_ascend(work);
    return copy;
}

/* Maps merge with maps. Otherwise, unless it overwrites, only what is absent or empty is filled. */
static void merge_into(sl_work *work, sl_value into, sl_value from, bool overwrite)
{
    if (!sl_descend(work))
        return;
    for (size_t i = 0; i < from.map->count && sl_spend(work, 1); i++) {
        sl_member source = from.map->items[i];
        const sl_value *present = sl_members_get(into, source.key);
        if (present && present->type == SL_TYPE_MAP && source.value.type == SL_TYPE_MAP)
            merge_into(work, *present, source.value, overwrite);
        else if (overwrite ||
                 (source.value.type != SL_TYPE_NIL && (!present || !sl_template_truth(*present))))
            sl_members_put(work, into, source.key, source.value);
    }
    sl_ascend(work);
}

static SL_BUILTIN(merge)
{
    for (size_t i = 1; i < count; i++)
        merge_into(work, args[0], args[i], false);
    return args[0];
}

static SL_BUILTIN(merge_overwrite)
{
    for (size_t i = 1; i < count; i++)
        merge_into(work, args[0], args[i], true);
    return args[0];
}

const sl_builtin sl_template_maps[] = {
    {"dict", "a*", dict},
    {"get", "ms", get},
    {"hasKey", "ms", has_key},
    {"set", "msa", set},
    {"unset", "ms", unset},
    {"keys", "m*", sl_template_keys},
    {"values", "m", sl_template_values},
    {"pluck", "sm*", pluck},
    {"pick", "ms*", pick},
    {"omit", "ms*", omit},
    {"dig", "saaa*", dig},
    {"deepCopy", "a", deep_copy},
    {"mustDeepCopy", "a", deep_copy},
    {"merge", "mm*", merge},
    {"mustMerge", "mm*", merge},
    {"mergeOverwrite", "mm*", merge_overwrite},
    {"mustMergeOverwrite", "mm*", merge_overwrite},
    {0},
};
