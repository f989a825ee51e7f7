/* The input is what arrives on the opener's socket. Its own files are in the working directory, and it may neither open
 * an event nor load a program. */
#include <sys/socket.h>

#include "common/log.h"
#include "fuzzing.h"
#include "kernel/opener.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names
long __wrap_syscall(long number);
long __wrap_syscall(long number) {
    (void)number;
    errno = EPERM;
    return -1;
}

int __wrap_bpf_object__load(void *object);
int __wrap_bpf_object__load(void *object) {
    (void)object;
    return -EPERM;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Paths paths;
    CLEANUP(message_clear) Message request = {0}, reply = {0};
    int ends[2];
    log_set_level(LOG_CRIT);
    if ((!paths.socket && paths_init(&paths, "fuzzed.conf", "./control", &(Error){0}) < 0) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || write(ends[0], data, size) != (ssize_t)size)
        abort();
    close(ends[0]);
    if (message_receive(ends[1], (size_t)1 << 20, &request) == 0)
        opener_answer(&paths, &request, &reply);
    close(ends[1]);
    return 0;
}
