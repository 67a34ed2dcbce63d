/* post.h: the job that sends a notification: {url, headers, body} -> {}. It succeeds on a 2xx. Its
 * errors name the host and nothing else of the URL, which is often the secret. */
#pragma once

#define SL_JOB_POST "post"
