#include "base/gzip.h"

#define ZLIB_CONST
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define WITH_GZIP_HEADER (MAX_WBITS + 16)
#define LEVEL 3 /* the loop waits for it, and higher levels take far longer than they save */
#define MEMORY_LEVEL 8

/* Runs deflate() or inflate() to the end of the stream. */
static bool pump(z_stream *stream, int (*step)(z_stream *, int), int flush, size_t max_bytes,
                 sl_buf *out)
{
    int status = Z_OK;
    while (status == Z_OK && stream->total_out <= max_bytes) {
        unsigned char chunk[32768];
        stream->next_out = chunk;
        stream->avail_out = sizeof chunk;
        status = step(stream, flush);
        sl_buf_append(out, chunk, sizeof chunk - stream->avail_out);
    }
    stream->next_out = NULL;
    return status == Z_STREAM_END && stream->total_out <= max_bytes;
}

void sl_gzip(const char *text, sl_buf *out)
{
    z_stream stream = {.next_in = (const Bytef *)text, .avail_in = (uInt)strlen(text)};
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, WITH_GZIP_HEADER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        abort(); /* out of memory */
    pump(&stream, deflate, Z_FINISH, SIZE_MAX, out);
    deflateEnd(&stream);
}

bool sl_gunzip(const sl_buf *packed, size_t max_bytes, sl_buf *out)
{
    z_stream stream = {.next_in = (const Bytef *)packed->data, .avail_in = (uInt)packed->length};
    if (inflateInit2(&stream, WITH_GZIP_HEADER) != Z_OK)
        abort(); /* out of memory */
    bool whole = pump(&stream, inflate, Z_NO_FLUSH, max_bytes, out);
    inflateEnd(&stream);
    return whole;
}
