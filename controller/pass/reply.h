/* reply.h: the reply to a call, as a function's result. */
#pragma once

#include "base/error.h"
#include "pass/effect.h"

/* 0 if it is a success, -EINPROGRESS if there is none yet, and else its failure. */
static inline int sl_reply_check(const sl_reply *reply, sl_error *err)
{
    if (!reply)
        return -EINPROGRESS;
    return reply->code < 0 ? sl_error_set(err, reply->code, "%s", reply->error) : 0;
}
