/* builtin.h: how conditions and templates declare and call functions, and those that both have. */
#pragma once

#include "base/regex.h"
#include "lang/value.h"

/* It may rely on its signature: args has the number and the types that are declared there. */
typedef sl_value sl_builtin_fn(sl_work *work, const sl_value *args, size_t count);

/* Defines one, without a warning for the parameters that it has no use for. */
#define SL_BUILTIN(name)                                                                           \
    sl_value name(__attribute__((unused)) sl_work *work,                                           \
                  __attribute__((unused)) const sl_value *args,                                    \
                  __attribute__((unused)) size_t count)

typedef struct sl_builtin {
    const char *name;
    /* A letter for each parameter: a(ny), b(ool), i(nt), n(umber), s(tring), l(ist) or m(ap).
     * After the last, `?` makes it optional and `*` allows any number of it. */
    const char *signature;
    sl_builtin_fn *run;
} sl_builtin;

/* The letter of the parameter that this argument goes to. */
char sl_builtin_parameter(const sl_builtin *builtin, size_t index);

/* Both record an error if the answer is no. SL_TYPE_ANY suits every parameter. */
bool sl_builtin_takes_count(sl_work *work, const sl_builtin *builtin, size_t count);
bool sl_builtin_takes(sl_work *work, const sl_builtin *builtin, size_t index, sl_type type);

/* Checks the arguments, pays for reading them, and puts the function's name before its error. */
sl_value sl_builtin_call(sl_work *work, const sl_builtin *builtin, sl_values args);

/* NULL after an error. */
sl_regex *sl_work_regex(sl_work *work, const char *pattern);
/* The first match at or after `offset`. False if there is none, and after an error. */
bool sl_work_search(sl_work *work, sl_regex *regex, const char *text, size_t offset,
                    sl_regex_match *ret);

/* As Go's strings.SplitN: at most `limit` pieces, or all if it is negative. */
sl_value sl_string_split(sl_work *work, const char *text, const char *separator, int64_t limit);

/* Each takes one string. */
sl_builtin_fn sl_builtin_lower, sl_builtin_upper, sl_builtin_trim;
/* Each takes one list, and gives nil for an empty one. */
sl_builtin_fn sl_builtin_first, sl_builtin_last;
