#include "common/unix_socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/text.h"

static int open_socket(const char *path, int flags, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (!TEXT_COPY(address->sun_path, path))
        return -ENAMETOOLONG;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    return fd < 0 ? negative_errno() : fd;
}

static int connect_to(const char *path, int flags) {
    struct sockaddr_un address;
    CLEANUP(closep) int fd = open_socket(path, flags, &address);
    if (fd < 0)
        return fd;
    return connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? negative_errno() : take_fd(&fd);
}

int unix_socket_connect(const char *path) {
    return connect_to(path, 0);
}

int unix_socket_listen(const char *path) {
    struct sockaddr_un address;
    struct stat status;
    CLEANUP(closep) int fd = open_socket(path, SOCK_NONBLOCK, &address), probe = connect_to(path, SOCK_NONBLOCK);
    if (fd < 0)
        return fd;
    if (probe == -ECONNREFUSED && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        (void)unlink(path);

    mode_t mask = umask(0111);
    int r = bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0 ? negative_errno()
                                                                                                    : take_fd(&fd);
    umask(mask);
    return r;
}
