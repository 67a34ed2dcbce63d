#include "plan/step/outputs.h"

#include "base/json.h"
#include "base/mask.h"
#include "domain/secret.h"
#include "lang/outputs.h"

/* Of all that is filled into one config or text. */
#define MAX_FILLED_BYTES (64 * SL_KIB)

void sl_outputs_add(sl_pass *pass, json_t *outputs, sl_step_runner_state state)
{
    sl_plugin_entries entries = sl_plugin_entries_parse(pass->arena, state.plugins);
    SL_EACH (entry, entries) {
        if (entry->operation != SL_PLUGIN_RUN || entry->phase != SL_PLUGIN_SUCCESSFUL)
            continue;
        const char *name;
        json_t *value;
        json_object_foreach (entry->run.outputs, name, value) {
            const char *masked = sl_json_str(entry->run.masked_outputs, name);
            json_object_set(outputs, name,
                            masked ? sl_secret_masked_part(pass->arena, masked, entry->run.config)
                                   : value);
        }
    }
}

json_t *sl_outputs_of(const sl_step_runner *runner)
{
    json_t *outputs = sl_pack(runner->pass, "{}");
    json_object_update(outputs, runner->outputs);
    sl_outputs_add(runner->pass, outputs, runner->state);
    return outputs;
}

typedef struct filler {
    sl_pass *pass;
    const json_t *outputs;
    size_t filled_bytes;
    int code;
    sl_error *err;
} filler;

static json_t *output_named(filler *f, const char *name)
{
    json_t *output = sl_json_at(f->outputs, name);
    f->filled_bytes += output ? json_dumpb(output, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY) : 0;
    if (!f->code && !output)
        f->code = sl_error_set(f->err, -ENOENT,
                               "{{outputs.%.64s}}: no earlier step has given that output", name);
    const char *variable = sl_mask_first_variable(f->pass->arena, sl_json_str(output, "masked"));
    if (!f->code && variable)
        f->code =
            sl_error_set(f->err, -EINVAL,
                         "{{outputs.%.64s}} holds the value of %.64s, which envFrom gives to "
                         "one plugin alone. If that is no secret, move it to the plugin's env",
                         name, variable);
    if (!f->code && f->filled_bytes > MAX_FILLED_BYTES)
        f->code = sl_error_set(f->err, -E2BIG, "its outputs are larger than %zu KiB in all",
                               MAX_FILLED_BYTES / SL_KIB);
    return f->code ? NULL : output;
}

static json_t *fill_text(filler *f, const char *text)
{
    json_t *parts = sl_pack(f->pass, "[]");
    for (sl_output_tag tag; sl_output_tag_find(f->pass->arena, text, &tag); text = tag.end) {
        json_array_append_new(parts, json_stringn(text, (size_t)(tag.start - text)));
        json_array_append(parts, output_named(f, tag.name));
    }
    json_array_append_new(parts, json_string(text));
    return sl_secret_join_parts(f->pass->arena, parts);
}

static json_t *fill(filler *f, json_t *value)
{
    sl_output_tag tag;
    if (sl_output_tag_find(f->pass->arena, json_string_value(value), &tag))
        return fill_text(f, json_string_value(value));

    json_t *copy = sl_keep(f->pass, json_copy(value)), *member;
    SL_JSON_EACH (item, value)
        json_array_set(copy, item_index, fill(f, item));
    const char *key;
    json_object_foreach (value, key, member)
        json_object_set(copy, key, fill(f, member));
    return copy;
}

int sl_outputs_fill_config(sl_pass *pass, const json_t *outputs, json_t *config, json_t **ret,
                           sl_error *err)
{
    filler f = {pass, outputs, .err = err};
    json_t *filled = fill(&f, config);
    if (f.code == 0)
        *ret = filled;
    return f.code;
}

int sl_outputs_fill_text(sl_pass *pass, const json_t *outputs, const char *text, const char **ret,
                         sl_error *err)
{
    filler f = {pass, outputs, .err = err};
    const char *filled = json_string_value(fill_text(&f, text));
    if (f.code < 0)
        return f.code;
    if (!filled)
        return sl_error_set(err, -EINVAL,
                            "an output that it names holds the value of a Secret, which an "
                            "AnalysisRun would show: take that from a secretKeyRef instead");
    *ret = filled;
    return 0;
}
