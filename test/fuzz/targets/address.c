/* Input: a repository's address. */
#include <string.h>

#include "base/text.h"
#include "fuzz.h"
#include "lang/address.h"

void fuzz_one(fuzz_input *in)
{
    sl_address address, shown;
    sl_error err = {""};
    if (fuzz_refused(sl_address_parse(in->arena, in->text, &address, &err), &err))
        return;
    REQUIRE(strstr(address.host, address.hostname));

    /* The text that is shown and passed to Git names the same place, without the password. */
    REQUIRE(sl_address_parse(in->arena, address.text, &shown, NULL) == 0);
    REQUIRE(sl_equal(shown.host, address.host) && sl_equal(shown.path, address.path));
    REQUIRE(sl_empty(shown.password));
}
