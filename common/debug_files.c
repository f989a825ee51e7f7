#include "common/debug_files.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/text.h"

BuildId build_id_make(const void *bytes, size_t size) {
    BuildId id = {.size = (uint32_t)MIN(size, BUILD_ID_MAX)};
    memcpy(id.bytes, bytes, id.size);
    return id;
}

BuildIdText build_id_format(const BuildId *id) {
    BuildIdText hex = {""};
    for (size_t i = 0; i < MIN(id->size, BUILD_ID_MAX); i++)
        text_format(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
    return hex;
}

BuildId build_id_of_notes(const void *notes, size_t size) {
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof(note) <= size;) {
        memcpy(&note, (const char *)notes + at, sizeof(note));
        size_t name = at + sizeof(note), body = name + (note.n_namesz + (size_t)3) / 4 * 4;
        at = body + (note.n_descsz + (size_t)3) / 4 * 4;
        if (at <= size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
            memcmp((const char *)notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
            return build_id_make((const char *)notes + body, note.n_descsz);
    }
    return (BuildId){0};
}

bool build_id_equal(const BuildId *a, const BuildId *b) {
    return a->size > 0 && b->size > 0 && memcmp(a->bytes, b->bytes, BUILD_ID_MAX) == 0;
}

bool debug_file_path(char path[static PATH_MAX], unsigned place, const char *binary, const BuildId *id,
                     const char *link) {
    if (place == 0) {
        BuildIdText hex = build_id_format(id);
        return id->size > 1 &&
               text_format(path, PATH_MAX, "/usr/lib/debug/.build-id/%.2s/%s.debug", hex.text, hex.text + 2);
    }
    const char *slash = strrchr(binary, '/');
    return slash && link[0] && !strchr(link, '/') && place < DEBUG_PLACE_COUNT &&
           text_format(path, PATH_MAX, "%s%.*s/%s%s", place == 3 ? "/usr/lib/debug" : "", (int)(slash - binary), binary,
                       place == 2 ? ".debug/" : "", link);
}

int open_regular(int root_fd, const char *path, bool follow) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW), .resolve = RESOLVE_IN_ROOT};
    CLEANUP(closep)
    int found = root_fd < 0 ? open(path, (int)how.flags) : (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
    struct stat status;
    if (found < 0 || fstat(found, &status) < 0)
        return negative_errno();
    if (!S_ISREG(status.st_mode))
        return -ENOEXEC;

    char own[32];
    TEXT_FORMAT(own, "/proc/self/fd/%d", found);
    int fd = open(own, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a lease would hold it up */
    return fd < 0 ? negative_errno() : fd;
}
