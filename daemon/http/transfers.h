/* Reports on their way to clients: at once if short, piece by piece if long, and for a stream as intervals end. */
#pragma once

#include <stdatomic.h>

#include "export/report.h"
#include "http/reply.h"

#define STREAM_LIMIT 32

typedef struct Transfer Transfer;

typedef struct Transfers {
    pthread_mutex_t lock; /* guards the streams, which the main thread wakes */
    Transfer *streams[STREAM_LIMIT];
    size_t stream_count;
    atomic_uint wakings;
    bool closing;
} Transfers;

#define TRANSFERS_INIT ((Transfers){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Takes the run, which has begun. */
enum MHD_Result transfers_serve(Transfers *transfers, ReportRun *run, struct MHD_Connection *connection, bool is_head);

/* The same for an analysis. The request is suspended, with the transfer as its context, until the answer is there. */
enum MHD_Result transfers_await(Transfers *transfers, ReportRun *run, struct MHD_Connection *connection, bool for_pprof,
                                void **context);
enum MHD_Result transfers_answer(Transfer *transfer);
void transfers_abandon(Transfer *transfer);

void transfers_wake(Transfers *transfers);

/* Ends the streams. libmicrohttpd cannot stop while one is suspended. */
void transfers_close(Transfers *transfers);

bool transfers_is_stream(Transfers *transfers, const struct MHD_Connection *connection);
