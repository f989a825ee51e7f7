/* Linked into a copy of the daemon with --wrap. While the file that FAILURE_BOARD names is armed, the next call from a
 * place that has not failed yet fails, and disarms it. tests/support/failing.py is the other side. */
#include <dirent.h>
#include <execinfo.h>
#include <fcntl.h>
#include <jansson.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/base.h"

#define PLACE_FRAMES 10
#define PLACE_SLOTS (1 << 20)

typedef struct Board {
    _Atomic uint64_t armed;
    uint64_t frames[PLACE_FRAMES]; /* of the last failure */
    _Atomic uint8_t has_failed[PLACE_SLOTS];
} Board;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names
extern const char __executable_start[], etext[];
static Board *board;

static bool fails(void) {
    void *stack[40];
    uint64_t frames[PLACE_FRAMES] = {0}, slot = 0;
    if (!board || !board->armed)
        return false;
    for (int i = 1, kept = 0, count = backtrace(stack, ELEMENTS(stack)); i < count && kept < PLACE_FRAMES; i++)
        if ((uintptr_t)stack[i] >= (uintptr_t)__executable_start && (uintptr_t)stack[i] < (uintptr_t)etext) {
            frames[kept] = (uintptr_t)stack[i] - (uintptr_t)__executable_start - 1;
            slot = (slot * 1000003 + frames[kept++]) % (PLACE_SLOTS - 3);
        }
    if (board->has_failed[slot] || !atomic_exchange(&board->armed, 0))
        return false;
    board->has_failed[slot] = true;
    memcpy(board->frames, frames, sizeof(frames));
    errno = ENOMEM;
    return true;
}

#define WRAP(type, name, failure, parameters, ...)               \
    type __real_##name parameters;                               \
    type __wrap_##name parameters;                               \
    type __wrap_##name parameters {                              \
        return fails() ? (failure) : __real_##name(__VA_ARGS__); \
    }

// clang-format off
WRAP(void *, malloc, 0, (size_t size), size)
WRAP(void *, calloc, 0, (size_t count, size_t size), count, size)
WRAP(void *, realloc, 0, (void *old, size_t size), old, size)
WRAP(void *, reallocarray, 0, (void *old, size_t count, size_t size), old, count, size)
WRAP(char *, strdup, 0, (const char *text), text)
WRAP(char *, strndup, 0, (const char *text, size_t size), text, size)
WRAP(int, vasprintf, -1, (char **text, const char *format, va_list arguments), text, format, arguments)
WRAP(void *, mmap64, MAP_FAILED, (void *at, size_t size, int access, int flags, int fd, off_t offset), at, size, access, flags, fd, offset)
WRAP(int, open64, -1, (const char *path, int flags, mode_t mode), path, flags, mode)
WRAP(int, openat64, -1, (int at, const char *path, int flags, mode_t mode), at, path, flags, mode)
WRAP(DIR *, fdopendir, 0, (int fd), fd)
WRAP(int, fstat64, -1, (int fd, struct stat *status), fd, status)
WRAP(ssize_t, read, -1, (int fd, void *data, size_t size), fd, data, size)
WRAP(ssize_t, pread64, -1, (int fd, void *data, size_t size, off_t offset), fd, data, size, offset)
WRAP(ssize_t, write, -1, (int fd, const void *data, size_t size), fd, data, size)
WRAP(int, fsync, -1, (int fd), fd)
WRAP(int, renameat, -1, (int from_at, const char *from, int to_at, const char *to), from_at, from, to_at, to)
WRAP(int, ioctl, -1, (int fd, unsigned long request, unsigned long argument), fd, request, argument)
WRAP(long, syscall, -1, (long number, long a, long b, long c, long d, long e, long f), number, a, b, c, d, e, f)
WRAP(ssize_t, sendmsg, -1, (int fd, const struct msghdr *message, int flags), fd, message, flags)
WRAP(ssize_t, recvmsg, -1, (int fd, struct msghdr *message, int flags), fd, message, flags)
WRAP(ssize_t, recv, -1, (int fd, void *data, size_t size, int flags), fd, data, size, flags)
WRAP(ssize_t, send, -1, (int fd, const void *data, size_t size, int flags), fd, data, size, flags)
WRAP(int, socket, -1, (int domain, int type, int protocol), domain, type, protocol)
WRAP(int, socketpair, -1, (int domain, int type, int protocol, int *ends), domain, type, protocol, ends)
WRAP(int, bind, -1, (int fd, const void *address, socklen_t size), fd, address, size)
WRAP(int, accept4, -1, (int fd, void *address, socklen_t *size, int flags), fd, address, size, flags)
WRAP(int, eventfd, -1, (unsigned value, int flags), value, flags)
WRAP(int, timerfd_create, -1, (int clock, int flags), clock, flags)
WRAP(int, epoll_create1, -1, (int flags), flags)
WRAP(int, epoll_ctl, -1, (int epoll_fd, int operation, int fd, void *event), epoll_fd, operation, fd, event)
WRAP(int, memfd_create, -1, (const char *name, unsigned flags), name, flags)
WRAP(int, statx, -1, (int at, const char *path, int flags, unsigned mask, void *status), at, path, flags, mask, status)
WRAP(FILE *, fopen64, 0, (const char *path, const char *mode), path, mode)
WRAP(pid_t, fork, -1, (void), )
WRAP(int, pthread_create, EAGAIN, (pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *), void *data), thread, attr, run, data)
// clang-format on

int __wrap_asprintf(char **text, const char *format, ...);
int __wrap_asprintf(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = __wrap_vasprintf(text, format, arguments);
    va_end(arguments);
    return size;
}

/* So that the opener is checked for leaks too. */
_Noreturn void __wrap__exit(int status);
_Noreturn void __wrap__exit(int status) {
    exit(status);
}

__attribute__((constructor)) static void map_board(void) {
    const char *path = getenv("FAILURE_BOARD");
    CLEANUP(closep) int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    Board *mapped = mmap(NULL, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        abort();
    /* Its first call loads a library. */
    (void)backtrace((void *[1]){0}, 1);
    json_set_alloc_funcs(__wrap_malloc, free);
    board = mapped;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
