/* Input: a line that a plugin prints. Nothing connects to what it names. */
#include <string.h>

#include "base/text.h"
#include "fuzz.h"
#include "plugin/handshake.h"

/* gRPC would take a comma as the start of a further address. */
static bool stays_on_the_machine(const char *target)
{
    if (sl_skip_prefix(target, "unix:/"))
        return !strpbrk(target, "?#") && !sl_skip_prefix(target, "unix://");
    return (sl_skip_prefix(target, "ipv4:127.") || sl_skip_prefix(target, "ipv6:[::1]:")) &&
           !strchr(target, ',');
}

void fuzz_one(fuzz_input *in)
{
    sl_handshake handshake = {0};
    sl_error err = {""};
    int r = sl_handshake_parse(in->arena, in->text, &handshake, &err);
    if (!fuzz_refused(r, &err) && r == 1)
        REQUIRE(stays_on_the_machine(handshake.target));
}
