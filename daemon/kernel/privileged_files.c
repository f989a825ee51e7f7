#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/text.h"
#include "kernel/privileged.h"
#include "settings/sources.h"

#define TOKEN_BYTES 32

static int open_parent(const char *path, bool create) {
    char copy[PATH_MAX];
    TEXT_COPY(copy, path);
    const char *directory = dirname(copy);
    if (create && mkdir(directory, 0755) < 0 && errno != EEXIST)
        return negative_errno();
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? negative_errno() : fd;
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The directory may be one like /tmp, where anybody could have put a link or a file of their own. */
static int read_trusted(const char *path, Buffer *text) {
    CLEANUP(closep) int parent = open_parent(path, false);
    if (parent < 0)
        return parent == -ENOTDIR ? -ENOENT : parent;
    CLEANUP(closep) int fd = openat(parent, last_part(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat directory, file;
    if (fd < 0 || fstat(fd, &file) < 0 || fstat(parent, &directory) < 0)
        return negative_errno();
    bool trusted = !(directory.st_mode & S_IWOTH) || file.st_uid == 0 || file.st_uid == geteuid();
    return trusted && S_ISREG(file.st_mode) ? file_read_fd(fd, DOCUMENT_FILE_MAX, text) : -EPERM;
}

/* The file is the old one or the new one, whole, whenever this process or the machine stops. */
static int replace(const char *path, const Buffer *text, mode_t mode, const struct group *readers) {
    CLEANUP(closep) int parent = open_parent(path, text->size > 0);
    if (parent < 0)
        return parent == -ENOENT && text->size == 0 ? 0 : parent;
    if (text->size == 0)
        return unlinkat(parent, last_part(path), 0) < 0 && errno != ENOENT ? negative_errno() : 0;

    char temporary[NAME_MAX + 1];
    TEXT_FORMAT(temporary, ".%s.new", last_part(path));
    (void)unlinkat(parent, temporary, 0);
    CLEANUP(closep) int fd = openat(parent, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return negative_errno();
    if (readers && fchown(fd, (uid_t)-1, readers->gr_gid) == 0)
        mode |= S_IRGRP;

    errno = ENOSPC; /* the cause of a short write */
    if (write(fd, text->data, text->size) != (ssize_t)text->size || fchmod(fd, mode) < 0 || fsync(fd) < 0 ||
        renameat(parent, temporary, parent, last_part(path)) < 0) {
        int r = negative_errno();
        (void)unlinkat(parent, temporary, 0);
        return r;
    }
    (void)fsync(parent);
    return 0;
}

static int make_token(const char *path, Buffer *text) {
    uint8_t random[TOKEN_BYTES];
    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        return negative_errno();
    for (size_t i = 0; i < sizeof(random); i++)
        buffer_addf(text, "%02x", random[i]);
    buffer_add_char(text, '\n');
    return text->failed ? -ENOMEM : replace(path, text, 0600, getgrnam(READ_GROUP));
}

int privileged_read_own(const Paths *paths, OwnFile file, Buffer *text) {
    int r = read_trusted(paths->own[file], text);
    if (r == -ENOENT)
        return file == OWN_TOKEN ? make_token(paths->own[file], text) : 0;
    return r;
}

int privileged_write_own(const Paths *paths, OwnFile file, const Buffer *text) {
    return file == OWN_TOKEN || text->size > DOCUMENT_FILE_MAX ? -EPERM : replace(paths->own[file], text, 0644, NULL);
}

int privileged_read_key_file(const Paths *paths, const char *path, Buffer *text) {
    static const char *const keys[] = {"TokenFile", "TLSCertificate", "TLSKey"};
    CLEANUP(buffer_clear) Buffer bundle = {0};
    CLEANUP(document_clear) Document document = {0};
    if (sources_bundle(paths, &bundle) < 0 || sources_unbundle(&bundle, &document) < 0)
        return -ENOMEM;

    VECTOR_FOREACH(block, document)
        VECTOR_FOREACH(line, block->assignments)
            if (line->key && text_lookup(keys, ELEMENTS(keys), line->key) >= 0 && streq(line->value, path))
                return file_read(AT_FDCWD, path, DOCUMENT_FILE_MAX, text);
    return -EPERM;
}
