#include "cli/tree.h"

#include <string.h>

#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"

/* A wave shows at most this many Applications that are healthy or waiting. */
#define MAX_CALM_SIBLINGS 8
#define DIM "2"

typedef struct style {
    const char *tone, *sign, *colour;
} style;

typedef struct row {
    const char *branch; /* the tree's lines to the left of the title */
    const char *below;  /* the tree's lines to the left of the message */
    const char *title, *phase, *detail, *message;
    sl_strings next;
    const style *style;
} row;

typedef struct canvas {
    sl_arena arena;
    SL_LIST(row) rows;
    sl_strings advised;     /* the lines of `next` that the present tree has shown */
    size_t namespace_width; /* 0 if namespaces are not shown */
    sl_buf *out;
    bool colour;
} canvas;

/* The most urgent first. */
static const style styles[] = {{"bad", "✖", "31"},
                               {"held", "‖", "33"},
                               {"busy", "●", "36"},
                               {"idle", "○", DIM},
                               {"good", "✔", "32"}};

static const style *style_of(const json_t *node)
{
    for (size_t i = 0; i < SL_COUNT(styles); i++)
        if (sl_equal(styles[i].tone, sl_or(sl_json_str(node, "tone"), "idle")))
            return &styles[i];
    return &styles[0];
}

static const char *title_of(canvas *c, const json_t *node, bool is_root)
{
    const char *name = sl_or(sl_json_str(node, "name"), "");
    char *kind = sl_arena_strdup(&c->arena, sl_or(sl_json_str(node, "kind"), ""));
    if (sl_one_of(kind, SL_STRINGS("Step", "Stage", "Analysis", "Traffic")))
        return name;
    bool is_object = !sl_one_of(
        kind, SL_STRINGS("Chart", "Wave", "Gate", "Metric", "Call", "Route", "Template"));
    const char *title =
        sl_arena_format(&c->arena, "%s%c%s", sl_lower(kind), is_object ? '/' : ' ', name);
    if (!is_root || !c->namespace_width)
        return title;
    return sl_arena_format(&c->arena, "%-*s  %s", (int)c->namespace_width,
                           sl_json_str(node, "namespace"), title);
}

/* A parent's message ends with its child's. Only the root and that child show it. */
static bool repeats_child(const json_t *node)
{
    const char *message = sl_json_str(node, "message");
    SL_JSON_EACH (child, sl_json_at(node, "children")) {
        const char *cause = sl_json_str(child, "message");
        if (cause && sl_ends_with(message, cause))
            return true;
    }
    return false;
}

static bool is_calm_app(const json_t *node)
{
    return sl_equal(sl_json_str(node, "kind"), "Application") &&
           sl_one_of(sl_json_str(node, "tone"), SL_STRINGS("good", "idle"));
}

/* Text from a plugin or a server, on one line and unable to steer the terminal. NULL gives NULL. */
static const char *one_line(canvas *c, const char *text)
{
    if (!text)
        return NULL;
    char *line = sl_arena_strdup(&c->arena, text);
    for (char *at = line; (at = strpbrk(at, "\t\r\n"));)
        *at = ' ';
    return sl_arena_own(&c->arena, sl_printable(line));
}

static sl_strings new_advice(canvas *c, const json_t *node)
{
    sl_strings lines = sl_split(&c->arena, sl_json_str(node, "next"), '\n'), fresh = {0};
    SL_EACH (line, lines)
        if (!sl_contains(c->advised, *line)) {
            *SL_PUSH(&c->arena, c->advised) = *line;
            *SL_PUSH(&c->arena, fresh) = one_line(c, *line);
        }
    return fresh;
}

static void add_rows(canvas *c, const json_t *node, const char *branch, const char *stem)
{
    SL_LIST(const json_t *) shown = {0};
    size_t calm = 0;
    SL_JSON_EACH (child, sl_json_at(node, "children"))
        if (!is_calm_app(child) || ++calm <= MAX_CALM_SIBLINGS)
            *SL_PUSH(&c->arena, shown) = child;
    bool folded = calm > MAX_CALM_SIBLINGS;

    *SL_PUSH(&c->arena, c->rows) =
        (row){branch,
              sl_arena_format(&c->arena, "%s%s", stem, shown.count ? "│ " : "  "),
              one_line(c, title_of(c, node, !*branch)),
              one_line(c, sl_json_str(node, "phase")),
              one_line(c, sl_json_str(node, "detail")),
              *branch && repeats_child(node) ? NULL : one_line(c, sl_json_str(node, "message")),
              new_advice(c, node),
              style_of(node)};

    for (size_t i = 0; i < shown.count; i++) {
        bool last = i + 1 == shown.count && !folded;
        add_rows(c, shown.items[i], sl_arena_format(&c->arena, "%s%s", stem, last ? "└─ " : "├─ "),
                 sl_arena_format(&c->arena, "%s%s", stem, last ? "   " : "│  "));
    }
    if (folded)
        *SL_PUSH(&c->arena, c->rows) =
            (row){sl_arena_format(&c->arena, "%s└─ ", stem),
                  .title = sl_arena_format(&c->arena, "%zu more, healthy or waiting",
                                           calm - MAX_CALM_SIBLINGS),
                  .style = style_of(NULL)};
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; text && *text; text++)
        width += ((unsigned char)*text & 0xc0) != 0x80;
    return width;
}

static void put(canvas *c, const char *colour, const char *text)
{
    if (c->colour && colour && !sl_empty(text))
        sl_buf_printf(c->out, "\033[%sm%s\033[0m", colour, text);
    else
        sl_buf_puts(c->out, sl_or(text, ""));
}

static void pad(canvas *c, size_t used, size_t width)
{
    sl_buf_printf(c->out, "%*s", (int)(width - used + 2), "");
}

static void draw_row(canvas *c, const row *line, size_t title_width, size_t phase_width)
{
    const char *colour = line->style->colour;
    put(c, DIM, line->branch);
    put(c, colour, line->style->sign);
    put(c, NULL, " ");
    put(c, *line->branch ? NULL : "1", line->title);
    if (line->phase) {
        pad(c, width_of(line->branch) + width_of(line->title), title_width);
        put(c, colour, line->phase);
    }
    if (line->detail) {
        pad(c, width_of(line->phase), phase_width);
        put(c, DIM, line->detail);
    }
    sl_buf_putc(c->out, '\n');
    if (line->message) {
        put(c, DIM, line->below);
        put(c, sl_one_of(line->style->tone, SL_STRINGS("bad", "held")) ? colour : DIM,
            line->message);
        sl_buf_putc(c->out, '\n');
    }
    SL_EACH (advice, line->next) {
        put(c, DIM, line->below);
        sl_buf_printf(c->out, "%s\n", *advice);
    }
}

void sl_tree_draw(sl_buf *out, const json_t *nodes, bool colour, bool namespaces)
{
    canvas c = {.out = out, .colour = colour};
    SL_JSON_EACH (node, namespaces ? nodes : NULL)
        c.namespace_width = SL_MAX(c.namespace_width, width_of(sl_json_str(node, "namespace")));
    for (size_t i = 0; i < SL_COUNT(styles); i++)
        SL_JSON_EACH (node, nodes)
            if (style_of(node) == &styles[i]) {
                c.advised = (sl_strings){0};
                add_rows(&c, node, "", "");
            }

    size_t title_width = 0, phase_width = 0;
    SL_EACH (line, c.rows) {
        title_width = SL_MAX(title_width, width_of(line->branch) + width_of(line->title));
        phase_width = SL_MAX(phase_width, width_of(line->phase));
    }
    SL_EACH (line, c.rows)
        draw_row(&c, line, title_width, phase_width);
    sl_arena_done(&c.arena);
}
