/* What the daemon and the opener say to each other, over a stream socket: one request, then its reply. */
#pragma once

#include "common/buffer.h"

/* A message can carry 253 descriptors. */
#define MESSAGE_FD_LIMIT 250

typedef enum Operation {
    OPERATION_OPEN_EVENTS,        /* OpenRequest[] -> int32_t[], 0 for each descriptor or an error */
    OPERATION_PRIVILEGES,         /* -> Privileges */
    OPERATION_DESCRIBE_TASK,      /* argument: id -> Task */
    OPERATION_LIST_THREADS,       /* argument: id -> Task, pid_t[] */
    OPERATION_FIND_TRACEPOINT,    /* name -> uint64_t */
    OPERATION_LIST_TRACEPOINTS,   /* -> names, each with its NUL */
    OPERATION_READ_CONFIGURATION, /* -> a bundle */
    OPERATION_READ_OWN,           /* argument: OwnFile -> text */
    OPERATION_WRITE_OWN,          /* argument: OwnFile; text */
    OPERATION_READ_KEY_FILE,      /* path -> text */
    OPERATION_READ_TASK,          /* argument: id; uint32_t TaskPart -> text */
    OPERATION_OPEN_MAPPED,        /* MappedFile -> a descriptor */
    OPERATION_OPEN_KALLSYMS,      /* -> a descriptor */
    OPERATION_OPEN_RECORDED,      /* path -> a descriptor */
    OPERATION_LOAD_METER,         /* MeterShape -> descriptors */
    OPERATION_FEED_MAP,           /* uint32_t[], with the map and as many events */
    OPERATION_READ_TRACEPOINT,    /* name -> its format */
    OPERATION_LOAD_PROBE,         /* ProbeShape -> descriptors */
    OPERATION_SET_FILTER,         /* text, with an event */
} Operation;

typedef struct Message {
    int32_t code; /* an Operation; in a reply, 0 or a negative errno */
    int32_t argument;
    Buffer body;
    size_t fd_count;
    int fds[MESSAGE_FD_LIMIT];
    uint64_t device; /* not sent; of a file among the descriptors, whose closing may hang */
} Message;

int message_send(int socket, const Message *message);

/* -ECONNRESET at the end of the stream. Descriptors that the limit on open files has no room for are missing from the
 * end, and a body that memory has no room for has `failed` set. */
int message_receive(int socket, size_t body_limit, Message *message);
void message_clear(Message *message);
