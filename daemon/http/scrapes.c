#include "http/scrapes.h"

#include <libdeflate.h>

#include "common/clock.h"

#define SHARED_FOR_NS (100 * NS_PER_MS)
#define CONTENT_METRICS "text/plain; version=0.0.4; charset=utf-8"
#define FASTEST_LEVEL 1

static void forget_replies(Scrapes *scrapes) {
    for (size_t by = 0; by < ELEMENTS(scrapes->replies); by++)
        for (size_t gzip = 0; gzip < 2; gzip++)
            if (scrapes->replies[by][gzip])
                MHD_destroy_response(TAKE(scrapes->replies[by][gzip]));
}

static struct MHD_Response *compress_text(Scrapes *scrapes) {
    if (!scrapes->compressor && !(scrapes->compressor = libdeflate_alloc_compressor(FASTEST_LEVEL)))
        return NULL;
    size_t bound = libdeflate_gzip_compress_bound(scrapes->compressor, scrapes->text.size);
    char *packed = buffer_reserve(&scrapes->packed, bound);
    if (!packed)
        return NULL;
    size_t size = libdeflate_gzip_compress(scrapes->compressor, scrapes->text.data, scrapes->text.size, packed, bound);
    return response_with(response_copy(packed, size, CONTENT_METRICS), MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
}

static struct MHD_Response *make_reply(Scrapes *scrapes, const Backend *backend, const Roster *roster, const RollUp *by,
                                       bool gzip) {
    scrapes->text.size = 0;
    scrapes->text.failed = false;
    if (metrics_write(&scrapes->text, backend, roster, by, &scrapes->scratch) < 0)
        return NULL;
    return gzip ? compress_text(scrapes) : response_copy(scrapes->text.data, scrapes->text.size, CONTENT_METRICS);
}

enum MHD_Result scrapes_serve(Scrapes *scrapes, const Backend *backend, const Roster *roster, const Query *query,
                              struct MHD_Connection *connection) {
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    if (now - scrapes->read_at >= SHARED_FOR_NS || scrapes->generation != roster->generation) {
        scrapes->generation = roster->generation;
        forget_replies(scrapes);
        backend->read_counters(backend->userdata);
        scrapes->read_at = now;
    }

    const RollUp *by = query->given & PARAMETER_BY ? &query->by : NULL;
    bool gzip = request_accepts(connection, MHD_HTTP_HEADER_ACCEPT_ENCODING, "gzip");
    struct MHD_Response **response = &scrapes->replies[by ? *by : ROLL_UP_COUNT][gzip];
    if (!*response)
        *response = make_reply(scrapes, backend, roster, by, gzip);
    return *response ? MHD_queue_response(connection, MHD_HTTP_OK, *response)
                     : reply_failure(connection, -ENOMEM, strerror(ENOMEM));
}

void scrapes_clear(Scrapes *scrapes) {
    forget_replies(scrapes);
    scratch_clear(&scrapes->scratch);
    buffer_clear(&scrapes->text);
    buffer_clear(&scrapes->packed);
    libdeflate_free_compressor(scrapes->compressor);
}
