#include <stdlib.h>
#include <time.h>

#include "api/meta.h"
#include "base/text.h"
#include "kube/events.h"
#include "support/check.h"

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* A command and the controller's answer to it often fall in one millisecond. */
static void an_event_is_named_for_its_nanosecond(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *object =
        yaml("{apiVersion: v1, kind: A, metadata: {name: web, uid: u, resourceVersion: '1'}}");
    uint64_t before = now_ns();
    sl_request request = sl_event_request(&arena, object, &(sl_event){SL_NORMAL, "Ordered", "m"});
    const char *suffix = sl_or(sl_skip_prefix(sl_name(request.body), "web."), "");
    assert_in_range(strtoull(suffix, NULL, 16), before, now_ns());
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_event_is_named_for_its_nanosecond)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
