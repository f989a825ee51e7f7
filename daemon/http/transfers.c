#include "http/transfers.h"

#include <poll.h>

#define PIECE_BYTES ((size_t)16 * 1024)

struct Transfer {
    Transfers *transfers;
    struct MHD_Connection *connection;
    ReportRun run;
    bool as_events; /* server-sent */
    bool for_pprof;
    Buffer pending;
    size_t sent; /* of `pending` */
    bool finished;
    Transfer **slot; /* of a stream */
    bool suspended;
};

static void release_slot(Transfer *transfer) {
    if (transfer->slot) {
        *TAKE(transfer->slot) = NULL;
        transfer->transfers->stream_count--;
    }
}

static void resume(Transfer *transfer) {
    if (transfer->suspended)
        MHD_resume_connection(transfer->connection);
    transfer->suspended = false;
}

static void transfer_free(void *userdata) {
    Transfer *transfer = userdata;
    pthread_mutex_lock(&transfer->transfers->lock);
    release_slot(transfer);
    pthread_mutex_unlock(&transfer->transfers->lock);
    report_clear(&transfer->run);
    buffer_clear(&transfer->pending);
    free(transfer);
}
DEFINE_CLEANUP(Transfer *, transfer_free)

/* A suspended connection does not notice that its client has left, and with a long interval would keep its slot. */
static bool client_has_left(const Transfer *transfer) {
    struct pollfd socket = {
        MHD_get_connection_info(transfer->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, POLLRDHUP, 0};
    return poll(&socket, 1, 0) > 0;
}

static bool take_slot(Transfer *transfer) {
    Transfers *transfers = transfer->transfers;
    LOCKED(&transfers->lock);
    for (Transfer **slot = transfers->streams; slot < transfers->streams + STREAM_LIMIT; slot++) {
        if (transfers->stream_count == STREAM_LIMIT && client_has_left(*slot)) {
            (*slot)->finished = true;
            resume(*slot);
            release_slot(*slot);
        }
        if (!*slot) {
            *slot = transfer;
            transfer->slot = slot;
            transfers->stream_count++;
            return true;
        }
    }
    return false;
}

static int produce(Transfer *transfer) {
    transfer->pending.size = transfer->sent = 0;
    while (!transfer->finished && transfer->pending.size < PIECE_BYTES) {
        size_t before = transfer->pending.size;
        if (transfer->as_events)
            buffer_add_text(&transfer->pending, "data: ");
        int r = report_continue(&transfer->run, &transfer->pending);
        if (r <= 0 && transfer->run.report->follows)
            transfer->pending.size = before;
        if (r < 0)
            return r == -EAGAIN ? 0 : r;
        if (r > 0 && transfer->as_events)
            buffer_add_char(&transfer->pending, '\n');
        transfer->finished = r == 0;
    }
    return buffer_status(&transfer->pending);
}

/* False if an interval has ended since `wakings` was read. */
static bool suspend(Transfer *transfer, unsigned wakings) {
    LOCKED(&transfer->transfers->lock);
    transfer->finished = transfer->transfers->closing;
    if (transfer->finished || transfer->transfers->wakings != wakings)
        return false;
    MHD_suspend_connection(transfer->connection);
    transfer->suspended = true;
    return true;
}

static ssize_t give_bytes(void *userdata, uint64_t position, char *target, size_t room) {
    Transfer *transfer = userdata;
    (void)position;
    while (transfer->sent == transfer->pending.size) {
        unsigned wakings = transfer->transfers->wakings;
        if (transfer->finished)
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (produce(transfer) < 0)
            return MHD_CONTENT_READER_END_WITH_ERROR;
        if (transfer->pending.size == 0 && !transfer->finished && suspend(transfer, wakings))
            return 0;
    }
    size_t size = MIN(room, transfer->pending.size - transfer->sent);
    memcpy(target, transfer->pending.data + transfer->sent, size);
    transfer->sent += size;
    return (ssize_t)size;
}

static Transfer *transfer_new(Transfers *transfers, ReportRun *run, struct MHD_Connection *connection) {
    Transfer *transfer = malloc(sizeof(*transfer));
    if (transfer) {
        *transfer = (Transfer){.transfers = transfers, .connection = connection, .run = *run};
        *run = (ReportRun){0};
    }
    return transfer;
}

enum MHD_Result transfers_await(Transfers *transfers, ReportRun *run, struct MHD_Connection *connection, bool for_pprof,
                                void **context) {
    Transfer *transfer = transfer_new(transfers, run, connection);
    if (!transfer)
        return MHD_NO;
    transfer->for_pprof = for_pprof;
    *context = transfer;
    return take_slot(transfer) ? transfers_answer(transfer)
                               : reply_failure(connection, -EBUSY, "too many streams and reports are under way");
}

enum MHD_Result transfers_answer(Transfer *transfer) {
    Answer *answer = NULL;
    Error error;
    int r = -EAGAIN;
    while (r == -EAGAIN && !transfer->finished) {
        unsigned wakings = transfer->transfers->wakings;
        r = report_answer(&transfer->run, &answer, &error);
        if (r == -EAGAIN && suspend(transfer, wakings))
            return MHD_YES;
    }
    if (r == -EAGAIN)
        return MHD_NO;
    pthread_mutex_lock(&transfer->transfers->lock);
    release_slot(transfer);
    pthread_mutex_unlock(&transfer->transfers->lock);
    if (r < 0)
        return (transfer->for_pprof ? reply_pprof_failure : reply_failure)(transfer->connection, r,
                                                                           error_text(&error, r));
    return reply_answer(transfer->connection, answer);
}

void transfers_abandon(Transfer *transfer) {
    transfer_free(transfer);
}

enum MHD_Result transfers_serve(Transfers *transfers, ReportRun *run, struct MHD_Connection *connection, bool is_head) {
    CLEANUP(transfer_freep) Transfer *transfer = transfer_new(transfers, run, connection);
    if (!transfer)
        return MHD_NO;

    const char *type = CONTENT_JSON;
    if (transfer->run.report->follows) {
        if (!take_slot(transfer))
            return reply_failure(connection, -EBUSY, "too many streams are open");
        transfer->as_events = request_accepts(connection, MHD_HTTP_HEADER_ACCEPT, "text/event-stream");
        type = transfer->as_events ? "text/event-stream" : "application/x-ndjson";
    }

    int r = produce(transfer);
    if (r < 0)
        return reply_error(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, strerror(-r));
    struct MHD_Response *response;
    if (transfer->finished) {
        response =
            MHD_create_response_from_buffer(transfer->pending.size, transfer->pending.data, MHD_RESPMEM_MUST_FREE);
        if (response)
            transfer->pending = (Buffer){0};
    } else {
        response =
            MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, PIECE_BYTES, give_bytes, transfer, transfer_free);
        if (response)
            transfer = NULL;
        /* libmicrohttpd 0.9.75 ends even a reply to HEAD with an empty chunk, which would begin the next reply. */
        if (is_head)
            response = response_with(response, MHD_HTTP_HEADER_CONNECTION, "close");
    }
    response = response_with(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    return reply(connection, MHD_HTTP_OK, response_with(response, MHD_HTTP_HEADER_CONTENT_TYPE, type));
}

void transfers_wake(Transfers *transfers) {
    LOCKED(&transfers->lock);
    transfers->wakings++;
    for (size_t i = 0; i < STREAM_LIMIT; i++)
        if (transfers->streams[i])
            resume(transfers->streams[i]);
}

void transfers_close(Transfers *transfers) {
    pthread_mutex_lock(&transfers->lock);
    transfers->closing = true;
    pthread_mutex_unlock(&transfers->lock);
    transfers_wake(transfers);
}

bool transfers_is_stream(Transfers *transfers, const struct MHD_Connection *connection) {
    LOCKED(&transfers->lock);
    for (size_t i = 0; i < STREAM_LIMIT; i++)
        if (transfers->streams[i] && transfers->streams[i]->connection == connection)
            return true;
    return false;
}
