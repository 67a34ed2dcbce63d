/* Input: a secret on one line, then a text that may hold it: a message, a URL, a tool's errors, a
 * plugin's state as JSON, or that state as it is stored. */
#include <string.h>

#include "base/json.h"
#include "base/mask.h"
#include "base/printable.h"
#include "base/redact.h"
#include "base/secret_form.h"
#include "base/text.h"
#include "fuzz.h"
#include "source/render/quotes.h"

static void check_message(sl_arena *arena, const char *text, const json_t *secrets)
{
    json_t *forms = sl_arena_pack(arena, "[]");
    sl_redact_learn(forms, secrets);
    sl_redact_learn_url_parts(forms, secrets);
    const char *secret = json_string_value(json_array_get(secrets, 0));
    /* The marks themselves can make up a secret that has a star. */
    bool is_telling = strlen(secret) >= SL_SECRET_MIN_PIECE && !strchr(secret, '*');
    const char *quoting = sl_arena_format(arena, "%s%s%s", text, secret, text);
    REQUIRE(!strstr(sl_redact_message(arena, quoting, forms), secret) || !is_telling);
    REQUIRE(!strstr(sl_redact_fragment(arena, quoting, forms), secret) || !is_telling);
    sl_redact_message(arena, text, forms);
}

static void check_mask(fuzz_input *in, const json_t *listed)
{
    sl_mask_secrets secrets = {
        listed, sl_arena_pack(in->arena, "{s:O}", "TOKEN", json_array_get(listed, 0))};
    sl_unmask(in->arena, in->text, secrets);
    sl_mask_first_variable(in->arena, in->text);

    const json_t *state = fuzz_json(in);
    const char *masked = state ? sl_mask(in->arena, state, secrets) : NULL;
    REQUIRE(!masked || sl_json_equal(sl_unmask(in->arena, masked, secrets), state));
}

void fuzz_one(fuzz_input *in)
{
    json_t *secrets = sl_arena_pack(in->arena, "[o]", sl_json_text(fuzz_line(in)));
    check_message(in->arena, in->text, secrets);
    check_mask(in, secrets);

    const char *password = sl_url_password(in->arena, in->text);
    REQUIRE(!password || strstr(in->text, password));
    REQUIRE(sl_empty(password) || strstr(sl_redact_url(in->arena, in->text), SL_REDACTED));
    sl_hide_yaml_quotes(in->arena, in->text);

    const char *printable = sl_arena_own(in->arena, sl_printable(in->text));
    REQUIRE(!strpbrk(printable, "\n\r\x1b\x7f") && sl_utf8_valid(printable, strlen(printable)));
}
