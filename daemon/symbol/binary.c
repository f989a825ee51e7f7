#include "symbol/binary.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/errand.h"
#include "common/hash.h"
#include "common/text.h"

#define PATIENCE_NS (2 * NS_PER_SECOND)
#define CHECKSUMMED_MAX ((size_t)4 << 30)

typedef struct Job {
    Lead lead;
    Sources sources;
    Binary binary;
} Job;

static atomic_size_t open_count;

size_t binary_count(void) {
    return open_count;
}

static Stamp stamp_of(int fd) {
    struct statx status = {0};
    (void)statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MTIME | STATX_SIZE, &status);
    return (Stamp){(int64_t)((uint64_t)status.stx_mtime.tv_sec * NS_PER_SECOND + status.stx_mtime.tv_nsec),
                   status.stx_size};
}

bool binary_is_overwritten(const Binary *binary) {
    return !stamp_equal(stamp_of(binary->fd), binary->stamp);
}

bool binary_is_unlinked(const Binary *binary) {
    struct statx status;
    return statx(binary->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK, &status) == 0 &&
           status.stx_nlink == 0;
}

static int open_under(const Job *job, const char *root, const char *path) {
    char whole[PATH_MAX];
    return TEXT_FORMAT(whole, "%s%s", root, path) ? job->sources.open_path(whole) : -ENAMETOOLONG;
}

static bool has_build_id(int fd, const BuildId *id) {
    CLEANUP(elf_file_close) ElfFile file = {0};
    ElfFacts facts;
    return elf_file_open(&file, fd) == 0 && (elf_file_facts(&file, &facts), build_id_equal(&facts.build_id, id));
}

bool binary_is_intact(const Binary *binary) {
    return !binary_is_overwritten(binary) || has_build_id(binary->fd, &binary->facts.build_id);
}

static bool has_checksum(int fd, uint32_t wanted) {
    char bytes[64 * 1024];
    uint32_t checksum = 0;
    ssize_t got = 0;
    for (size_t at = 0; at < CHECKSUMMED_MAX && (got = pread(fd, bytes, sizeof(bytes), (off_t)at)) > 0;
         at += (size_t)got)
        checksum = libdeflate_crc32(checksum, bytes, (size_t)got);
    return got == 0 && checksum == wanted;
}

/* A recorded file may be at its path, or in the cache that perf keeps by build id. */
static int open_recorded(const Job *job) {
    const Lead *lead = &job->lead;
    const char *symfs = job->sources.symfs, *home = getenv("HOME"), *slash = strrchr(lead->path, '/');
    BuildIdText hex = build_id_format(&lead->build_id);
    char cached[96];
    TEXT_FORMAT(cached, "/.debug/.build-id/%.2s/%s/%s", hex.text, hex.text + 2,
                lead->kind == BINARY_VDSO ? "vdso" : "elf");
    const char *const places[][2] = {
        {symfs, lead->path}, {symfs[0] ? symfs : NULL, slash}, {symfs[0] ? symfs : home, cached}};

    for (size_t i = 0; i < ELEMENTS(places) && lead->build_id.size > 0; i++) {
        CLEANUP(closep) int fd = places[i][0] && places[i][1] ? open_under(job, places[i][0], places[i][1]) : -1;
        if (has_build_id(fd, &lead->build_id))
            return take_fd(&fd);
    }
    return -ENOENT;
}

/* For a task that has gone. The daemon's own rights are enough for the system's programs. */
static int open_same_inode(const Job *job) {
    CLEANUP(closep) int fd = job->sources.open_path(job->lead.path);
    struct stat status;
    long generation = 0;
    if (fd < 0)
        return fd;
    if (fstat(fd, &status) < 0 || status.st_ino != job->lead.mapping.inode ||
        (job->lead.generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
         (uint32_t)generation != (uint32_t)job->lead.generation))
        return -ENOENT;
    return take_fd(&fd);
}

static int open_vdso(const Job *job) {
    const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */
    CLEANUP(closep) int fd = own ? memory_file(own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize) : -ENOENT;
    return !job->sources.recorded || has_build_id(fd, &job->lead.build_id) ? take_fd(&fd) : open_recorded(job);
}

static int open_through_task(const Job *job, MappedRole role) {
    MappedFile request = job->lead.mapping;
    request.role = role;
    return request.tid > 0 ? job->sources.open_mapped(&request) : -ESRCH;
}

static int open_file(const Job *job) {
    if (job->sources.recorded)
        return open_recorded(job);
    int fd = open_through_task(job, MAPPED_ITSELF);
    return fd >= 0 || fd == -ETIME || fd == -ENOEXEC ? fd : open_same_inode(job);
}

static int open_debug_file(Job *job, const ElfFile *file) {
    MappedFile *request = &job->lead.mapping;
    uint32_t checksum = 0;
    request->build_id = job->binary.facts.build_id;
    elf_file_debug_link(file, request->debug_link, &checksum);

    for (request->debug_place = 0; request->debug_place < DEBUG_PLACE_COUNT; request->debug_place++) {
        char path[PATH_MAX];
        if (!debug_file_path(path, request->debug_place, job->lead.path, &request->build_id, request->debug_link))
            continue;
        CLEANUP(closep) int fd = open_through_task(job, MAPPED_DEBUG_FILE);
        if (fd < 0 && fd != -ETIME)
            fd = open_under(job, job->sources.symfs, path);
        if (fd >= 0 && (request->build_id.size > 0 ? has_build_id(fd, &request->build_id) : has_checksum(fd, checksum)))
            return take_fd(&fd);
    }
    return -1;
}

static int open_jit_map(const Job *job) {
    char path[PATH_MAX];
    if (!job->sources.recorded)
        return open_through_task(job, MAPPED_JIT_MAP);
    /* It has no build id, so it is taken only from where the user has put this recording's files. */
    TEXT_FORMAT(path, "%s/tmp/perf-%d.map", job->sources.symfs, (int)job->lead.mapping.inode);
    return job->sources.symfs[0] ? open_regular(-1, path, false) : -ENOENT;
}

static int run_job(void *userdata) {
    Job *job = userdata;
    Binary *binary = &job->binary;
    BinaryKind kind = job->lead.kind;
    binary->fd = kind == BINARY_JIT_MAP ? open_jit_map(job) : kind == BINARY_VDSO ? open_vdso(job) : open_file(job);
    if (binary->fd < 0)
        return binary->fd == -ETIME ? -ETIMEDOUT : binary->fd;
    if (kind == BINARY_JIT_MAP)
        return 0;

    CLEANUP(elf_file_close) ElfFile file = {0};
    binary->stamp = stamp_of(binary->fd);
    int r = elf_file_open(&file, binary->fd);
    if (r < 0) {
        close(take_fd(&binary->fd));
        return r;
    }
    elf_file_facts(&file, &binary->facts);
    GElf_Shdr section;
    if (!elf_file_section_named(&file, ".debug_info", &section) ||
        !elf_file_section_of_type(&file, SHT_SYMTAB, &section))
        binary->debug_fd = open_debug_file(job, &file);
    return 0;
}

static void discard_job(void *userdata) {
    Job *job = userdata;
    closep(&job->binary.fd);
    closep(&job->binary.debug_fd);
    free(job);
}

int binary_open(const Lead *lead, const Sources *sources, Binary **ret) {
    CLEANUP(freep) Binary *binary = malloc(sizeof(*binary));
    Job *job = binary ? malloc(sizeof(*job)) : NULL;
    if (!job)
        return -ENOMEM;
    uint64_t device = lead->mapping.device ? lead->mapping.device : digest_of_text(lead->path, lead->mapping.inode).low;
    *job = (Job){*lead, *sources, {.references = 1, .fd = -1, .debug_fd = -1, .device = device}};

    int r = errand_run((Errand){run_job, discard_job, job, device, PATIENCE_NS});
    if (r == 0) {
        *binary = job->binary;
        *ret = TAKE(binary);
        open_count++;
    }
    if (r != -ETIME)
        free(job);
    return r;
}

Binary *binary_ref(Binary *binary) {
    if (binary)
        binary->references++;
    return binary;
}

Binary *binary_unref(Binary *binary) {
    if (binary && --binary->references == 0) {
        errand_close(binary->fd, binary->device);
        errand_close(binary->debug_fd, binary->device);
        free(binary);
        open_count--;
    }
    return NULL;
}
