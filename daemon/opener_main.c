/* The opener as a socket-activated service. It serves one daemon, and exits with it. */
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "common/log.h"
#include "kernel/opener.h"

int main(int argc, char **argv) {
    static Paths paths;
    Error error;
    (void)argv;
    if (argc > 1 || sd_listen_fds(true) != 1 || paths_init(&paths, NULL, NULL, &error) < 0) {
        log_error("perfstatd-opener takes no arguments, and is started by perfstatd-opener.socket.");
        return EXIT_FAILURE;
    }

    sd_notify(false, "READY=1\nSTATUS=Opening events and files for perfstatd");
    int fd = accept4(SD_LISTEN_FDS_START, NULL, NULL, SOCK_CLOEXEC);
    int r = fd < 0 ? negative_errno() : opener_serve(&paths, fd);
    if (r < 0)
        log_error("perfstatd-opener: %s", strerror(-r));
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
