#include "kernel/link.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/log.h"
#include "common/thread.h"
#include "common/unix_socket.h"
#include "kernel/kernel.h"
#include "kernel/opener.h"

#define REPLY_BODY_MAX ((size_t)32 << 20)
#define PATIENCE_SECONDS 20

static struct {
    pthread_mutex_t lock;
    const Paths *paths;      /* for work in this process */
    const char *socket_path; /* of a service */
    int socket;
    pid_t child;
    int death_fd;
    bool child_hangs;
} line = {.lock = PTHREAD_MUTEX_INITIALIZER, .socket = -1, .death_fd = -1};

void link_in_process(const Paths *paths) {
    line.paths = paths;
}

static int adopt(int socket) {
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    if (socket < 0)
        return socket;
    line.socket = socket;
    (void)setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    (void)setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    return 0;
}

static _Noreturn void become_opener(const Paths *paths, int socket) {
    /* A terminal or a service manager signals both processes. This one ends when the daemon has. */
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGTERM, SIG_IGN);
    (void)signal(SIGHUP, SIG_IGN);
    (void)prctl(PR_SET_NAME, "perfstatd-opener");
    int r = opener_serve(paths, socket);
    if (r < 0)
        log_error("perfstatd-opener: %s", strerror(-r));
    _exit(r < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

int link_fork(const Paths *paths, int inherited_count) {
    int sockets[2], life[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0 || pipe2(life, O_CLOEXEC) < 0 ||
        (line.child = fork()) < 0)
        return negative_errno();
    bool in_child = line.child == 0;
    close(sockets[!in_child]);
    close(life[!in_child]);
    for (int i = 1; in_child && i <= inherited_count; i++)
        close(STDERR_FILENO + i);
    if (in_child)
        become_opener(paths, sockets[1]);
    line.death_fd = life[0];
    return adopt(sockets[0]);
}

int link_connect(const char *socket_path) {
    line.socket_path = socket_path;
    return adopt(unix_socket_connect(socket_path));
}

int link_death_fd(void) {
    return line.death_fd;
}

static void hang_up(void) {
    closep(&line.socket);
    line.socket = -1;
}

void link_close(void) {
    hang_up();
    if (line.child > 0 && !line.child_hangs)
        waitpid(line.child, NULL, 0);
    closep(&line.death_fd);
}

static int exchange(const Message *request, Message *reply) {
    int r = line.socket >= 0 ? 0 : line.socket_path ? adopt(unix_socket_connect(line.socket_path)) : -ENOTCONN;
    if (r == 0)
        r = message_send(line.socket, request);
    if (r == 0)
        r = message_receive(line.socket, REPLY_BODY_MAX, reply);
    if (r < 0) {
        line.child_hangs |= r == -EAGAIN;
        message_clear(reply);
        hang_up();
    }
    return r;
}

int link_call(Message *request, Message *reply) {
    if (request->body.failed)
        return -ENOMEM;
    if (line.paths) {
        opener_answer(line.paths, request, reply);
        return reply->code;
    }

    LOCKED(&line.lock);
    int r = exchange(request, reply);
    /* Every request may be repeated. */
    if (line.socket_path && (r == -EPIPE || r == -ECONNRESET))
        r = exchange(request, reply);
    if (r < 0)
        log_error("The opener does not answer: %s", strerror(-r));
    return r < 0 ? -KERNEL_UNREACHABLE : reply->body.failed ? -ENOMEM : reply->code;
}
