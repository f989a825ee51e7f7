/* Faults on each page of a global, of a mapped file, of the heap and of anonymous memory. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096
#define SIZE ((size_t)100 * PAGE)

char known_global[SIZE];

static void touch(volatile char *bytes) {
    madvise((void *)bytes, SIZE, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < SIZE; at += PAGE)
        bytes[at] = 1;
}

int main(int argc, char **argv) {
    int fd = argc > 1 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
    if (fd < 0 || ftruncate(fd, SIZE) < 0)
        return 1;
    touch(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0));
    touch(known_global);
    touch(sbrk(SIZE));
    touch(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    return 0;
}
