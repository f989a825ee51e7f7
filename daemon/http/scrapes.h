/* /metrics. Scrapes that come close together share one reading and one reply. */
#pragma once

#include "export/metrics.h"
#include "export/query.h"
#include "http/reply.h"

typedef struct Scrapes {
    int64_t read_at;
    uint64_t generation;
    /* For each roll-up and last for the configured one; plain and gzipped. */
    struct MHD_Response *replies[ROLL_UP_COUNT + 1][2];
    Scratch scratch;
    Buffer text, packed;
    struct libdeflate_compressor *compressor;
} Scrapes;

enum MHD_Result scrapes_serve(Scrapes *scrapes, const Backend *backend, const Roster *roster, const Query *query,
                              struct MHD_Connection *connection);
void scrapes_clear(Scrapes *scrapes);
