#include "base/gzip.h"
#include "support/check.h"

static void text_comes_back_whole_or_not_at_all(void **state)
{
    (void)state;
    SL_AUTO_BUF text = {0};
    for (int i = 0; i < 50000; i++)
        sl_buf_printf(&text, "%d ", i);
    SL_AUTO_BUF packed = {0};
    sl_gzip(text.data, &packed);

    SL_AUTO_BUF out = {0};
    assert_true(sl_gunzip(&packed, text.length, &out));
    assert_string_equal(out.data, text.data);
    assert_false(sl_gunzip(&packed, text.length - 1, &out));
    packed.data[packed.length / 2] ^= 1;
    assert_false(sl_gunzip(&packed, text.length, &out));
    packed.data[packed.length / 2] ^= 1;
    sl_buf_truncate(&packed, packed.length - 1);
    assert_false(sl_gunzip(&packed, text.length, &out));
    assert_false(sl_gunzip(&(sl_buf){0}, text.length, &out));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(text_comes_back_whole_or_not_at_all)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
