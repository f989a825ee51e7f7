#include "kernel/message.h"

#include <sys/socket.h>

#include "common/errand.h"
#include "common/shortage.h"

typedef struct Header {
    int32_t code, argument;
    uint32_t body_size;
} Header;

typedef union Rights {
    struct cmsghdr header;
    char room[CMSG_SPACE(MESSAGE_FD_LIMIT * sizeof(int))];
} Rights;

/* Stopping and continuing a process cuts a call short. */
static bool is_to_repeat(ssize_t result, unsigned *waits) {
    return result < 0 && (errno == EINTR || shortage_waited_out(-errno, waits));
}

int message_send(int socket, const Message *message) {
    Header header = {message->code, message->argument, (uint32_t)message->body.size};
    struct iovec parts[] = {{&header, sizeof(header)}, {message->body.data, message->body.size}};
    struct msghdr envelope = {.msg_iov = parts, .msg_iovlen = ELEMENTS(parts)};
    Rights rights = {0};
    if (message->fd_count > 0) {
        size_t size = message->fd_count * sizeof(int);
        rights.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&rights.header), message->fds, size);
        envelope.msg_control = &rights;
        envelope.msg_controllen = CMSG_SPACE(size);
    }

    for (unsigned waits = 0; parts[0].iov_len + parts[1].iov_len > 0;) {
        ssize_t sent = sendmsg(socket, &envelope, MSG_NOSIGNAL);
        if (is_to_repeat(sent, &waits))
            continue;
        if (sent < 0)
            return negative_errno();
        envelope.msg_controllen = 0;
        for (size_t i = 0; i < ELEMENTS(parts) && sent > 0; i++) {
            size_t done = MIN((size_t)sent, parts[i].iov_len);
            parts[i] = (struct iovec){(char *)parts[i].iov_base + done, parts[i].iov_len - done};
            sent -= (ssize_t)done;
        }
    }
    return 0;
}

/* Without a target the bytes are dropped. */
static int receive_rest(int socket, char *target, size_t size) {
    char dropped[4096];
    unsigned waits = 0;
    for (size_t done = 0; done < size;) {
        ssize_t got = target ? recv(socket, target + done, size - done, 0)
                             : recv(socket, dropped, MIN(size - done, sizeof(dropped)), 0);
        if (got > 0)
            done += (size_t)got;
        else if (!is_to_repeat(got, &waits))
            return got < 0 ? negative_errno() : -ECONNRESET;
    }
    return 0;
}

int message_receive(int socket, size_t body_limit, Message *message) {
    Header header;
    Rights rights;
    struct msghdr envelope = {
        .msg_iov = &(struct iovec){&header, sizeof(header)},
        .msg_iovlen = 1,
        .msg_control = &rights,
        .msg_controllen = sizeof(rights),
    };
    ssize_t got;
    for (unsigned waits = 0; is_to_repeat(got = recvmsg(socket, &envelope, MSG_CMSG_CLOEXEC), &waits);)
        continue;
    if (got <= 0)
        return got < 0 ? negative_errno() : -ECONNRESET;
    if (envelope.msg_controllen > 0 && rights.header.cmsg_type == SCM_RIGHTS) {
        message->fd_count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(message->fds, CMSG_DATA(&rights.header), message->fd_count * sizeof(int));
    }

    int r = receive_rest(socket, (char *)&header + got, sizeof(header) - (size_t)got);
    if (r < 0)
        return r;
    if (header.body_size > body_limit)
        return -EMSGSIZE;
    char *body = header.body_size > 0 ? buffer_reserve(&message->body, header.body_size) : NULL;
    message->code = header.code;
    message->argument = header.argument;
    message->body.size = body ? header.body_size : 0;
    return receive_rest(socket, body, header.body_size);
}

void message_clear(Message *message) {
    while (message->fd_count > 0 && message->device)
        errand_close(message->fds[--message->fd_count], message->device);
    while (message->fd_count > 0)
        closep(&message->fds[--message->fd_count]);
    buffer_clear(&message->body);
}
