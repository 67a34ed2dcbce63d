/* registry.h: any artifact in an OCI registry. Charts go through chart_client.h instead. */
#pragma once

#include "source/remote.h"

/* The digest that a tag stands for now. It lives in the remote's arena. */
int sl_registry_tag(sl_remote *remote, const char *tag, const char **ret, sl_error *err);

/* Both verify what they get. A blob may take until the job's deadline. */
int sl_registry_manifest(sl_remote *remote, const char *digest, sl_buf *ret, sl_error *err);
int sl_registry_blob(sl_remote *remote, const char *digest, size_t max_bytes, sl_buf *ret,
                     sl_error *err);
