#include <string.h>

#include "base/json.h"
#include "lang/jsonpath/tree.h"

typedef struct search {
    size_t visits; /* past the limit nothing more matches, so the search soon ends */
} search;

static json_t *follow(search *s, const sl_jsonpath *path, json_t *start, int *ret_end);

static bool visit(search *s)
{
    return ++s->visits <= SL_JSONPATH_MAX_VISITS;
}

static void match(search *s, json_t *value, json_t *matches)
{
    if (visit(s) && value)
        json_array_append(matches, value);
}

static void select_children(search *s, json_t *value, json_t *matches)
{
    SL_JSON_EACH (element, value)
        match(s, element, matches);
    for (void *it = json_object_iter(value); it; it = json_object_iter_next(value, it))
        match(s, json_object_iter_value(it), matches);
}

/* The recursion is as deep as the document, which the JSON parser bounds. */
static void select_descent(search *s, json_t *value, json_t *matches)
{
    if (!json_is_array(value) && !json_is_object(value))
        return;
    match(s, value, matches);
    json_auto_t *children = json_array();
    select_children(s, value, children);
    SL_JSON_EACH (child, children)
        select_descent(s, child, matches);
}

static int64_t position(int64_t bound, int64_t size)
{
    return bound < 0 ? SL_MAX(size + bound, 0) : SL_MIN(bound, size);
}

static void select_slice(search *s, const sl_jsonpath_selector *slice, json_t *array,
                         json_t *matches)
{
    int64_t size = (int64_t)json_array_size(array);
    for (int64_t i = position(slice->from, size); i < position(slice->to, size); i += slice->step)
        match(s, json_array_get(array, (size_t)i), matches);
}

static unsigned outcome(double difference)
{
    if (difference < 0)
        return SL_JSONPATH_LESS;
    return difference > 0 ? SL_JSONPATH_GREATER : SL_JSONPATH_EQUAL;
}

static unsigned compare(const json_t *a, const json_t *b)
{
    if (json_is_number(a) && json_is_number(b))
        return outcome(json_number_value(a) - json_number_value(b));
    if (json_is_string(a) && json_is_string(b)) {
        int order = strcmp(json_string_value(a), json_string_value(b));
        return outcome(order);
    }
    return sl_json_equal(a, b) ? SL_JSONPATH_EQUAL : SL_JSONPATH_UNLIKE;
}

/* Lent by the element or the path. NULL if the element has no such value. */
static const json_t *evaluate(search *s, const sl_jsonpath_operand *operand, json_t *element)
{
    if (operand->literal)
        return operand->literal;
    int end = 0;
    json_auto_t *matches = follow(s, operand->path, element, &end);
    return json_array_get(matches, 0);
}

static bool passes(search *s, const sl_jsonpath_selector *filter, json_t *element)
{
    const json_t *left = evaluate(s, &filter->left, element);
    if (!left || !filter->comparison)
        return left != NULL;
    const json_t *right = evaluate(s, &filter->right, element);
    return right && (compare(left, right) & filter->comparison);
}

static void select_from(search *s, const sl_jsonpath_selector *selector, json_t *value,
                        json_t *matches)
{
    switch (selector->kind) {
    case SL_JSONPATH_MEMBER:
        match(s, json_object_get(value, selector->name), matches);
        break;
    case SL_JSONPATH_CHILDREN:
        select_children(s, value, matches);
        break;
    case SL_JSONPATH_DESCENT:
        select_descent(s, value, matches);
        break;
    case SL_JSONPATH_SLICE:
        select_slice(s, selector, value, matches);
        break;
    case SL_JSONPATH_FILTER:
        SL_JSON_EACH (element, value)
            if (visit(s) && passes(s, selector, element))
                match(s, element, matches);
        break;
    }
}

/* Returns a new array. *ret_end is where, in the text, the last segment that was tried ends. */
static json_t *follow(search *s, const sl_jsonpath *path, json_t *start, int *ret_end)
{
    json_t *matches = json_pack("[O]", start);
    SL_EACH (segment, path->segments) {
        json_auto_t *values = matches;
        matches = json_array();
        SL_EACH (selector, segment->selectors)
            SL_JSON_EACH (value, values)
                if (visit(s))
                    select_from(s, selector, value, matches);
        *ret_end = segment->end;
        if (json_array_size(matches) == 0)
            break;
    }
    return matches;
}

int sl_jsonpath_find(const sl_jsonpath *path, json_t *document, json_t **ret, sl_error *err)
{
    search s = {0};
    int end = 0;
    json_auto_t *matches = follow(&s, path, document, &end);
    if (s.visits > SL_JSONPATH_MAX_VISITS)
        return sl_error_set(err, -E2BIG, "the path looks at more than %d values",
                            SL_JSONPATH_MAX_VISITS);
    if (json_array_size(matches) == 0)
        return sl_error_set(err, -ENOENT, "nothing matches %.*s}", end, path->text);
    *ret = json_incref(matches);
    return 0;
}
