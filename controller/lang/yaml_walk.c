#include "lang/yaml_walk.h"

#include <yaml.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/yaml.h"

typedef struct walker {
    yaml_parser_t parser;
    yaml_event_t event;
    sl_yaml_step steps[SL_YAML_MAX_DEPTH];
    size_t document;
    sl_yaml_visit_fn *visit;
    void *userdata;
    sl_error *err;
} walker;

static int advance(walker *w)
{
    return sl_yaml_next(&w->parser, &w->event, w->err);
}

static const char *scalar_of(const yaml_event_t *event)
{
    return event->type == YAML_SCALAR_EVENT ? (const char *)event->data.scalar.value : NULL;
}

static int walk_value(walker *w, size_t depth, bool visible);

static int walk_children(walker *w, size_t depth, bool visible)
{
    if (depth == SL_YAML_MAX_DEPTH)
        return sl_error_set(w->err, -E2BIG, "line %zu: nested more than %d deep",
                            w->event.start_mark.line + 1, SL_YAML_MAX_DEPTH);

    bool mapping = w->event.type == YAML_MAPPING_START_EVENT;
    yaml_event_type_t end = mapping ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
    int r;
    for (size_t index = 0; (r = advance(w)) == 0 && w->event.type != end; index++) {
        SL_AUTO_FREE char *key = mapping ? sl_strdup(sl_or(scalar_of(&w->event), "")) : NULL;
        if (mapping)
            r = walk_value(w, depth + 1, false);
        if (mapping && r == 0)
            r = advance(w);
        w->steps[depth] = (sl_yaml_step){key, index};
        if (r == 0)
            r = walk_value(w, depth + 1, visible);
        if (r < 0)
            break;
    }
    return r;
}

/* From the value's first event to its last. Keys are walked too, unseen. */
static int walk_value(walker *w, size_t depth, bool visible)
{
    const yaml_event_t *event = &w->event;
    bool sequence = event->type == YAML_SEQUENCE_START_EVENT;
    bool mapping = event->type == YAML_MAPPING_START_EVENT;
    sl_yaml_place place = {
        .document = w->document,
        .steps = w->steps,
        .depth = depth,
        .scalar = scalar_of(event),
        .start = event->start_mark.index,
        .end = event->end_mark.index,
    };
    if (visible)
        w->visit(&place, w->userdata);
    return sequence || mapping ? walk_children(w, depth, visible) : 0;
}

int sl_yaml_walk(const char *text, size_t length, sl_yaml_visit_fn *visit, void *userdata,
                 sl_error *err)
{
    walker w = {.visit = visit, .userdata = userdata, .err = err};
    yaml_parser_initialize(&w.parser);
    yaml_parser_set_input_string(&w.parser, (const unsigned char *)text, length);
    int r;
    while ((r = advance(&w)) == 0 && w.event.type != YAML_STREAM_END_EVENT) {
        if (w.event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        r = advance(&w);
        if (r == 0)
            r = walk_value(&w, 0, true);
        if (r < 0)
            break;
        w.document++;
    }
    yaml_event_delete(&w.event);
    yaml_parser_delete(&w.parser);
    return r;
}
