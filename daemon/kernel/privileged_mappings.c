/* What a task has mapped. Any of this can hang on the task's filesystems, so it runs as errands. */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/errand.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/maps.h"
#include "common/text.h"
#include "kernel/privileged.h"

#define PATIENCE_NS NS_PER_SECOND
#define MAPS_MAX ((size_t)30 << 20)
#define SMALL_FILE_MAX ((size_t)1 << 20)

/* Sets the subjects of errands for tasks apart from devices. */
#define TASK_SUBJECT(tid) (BIT(63) | (uint64_t)(tid))

typedef struct Job {
    MappedFile file;
    char path[PATH_MAX];
    Buffer text;
    int fd;
} Job;

static void job_free(void *userdata) {
    Job *job = userdata;
    closep(&job->fd);
    buffer_clear(&job->text);
    free(job);
}

/* Gives the descriptor that the work leaves in the job, or 0 with its text. */
static int run(int (*work)(void *job), const Job *order, uint64_t subject, Buffer *text) {
    Job *job = malloc(sizeof(*job));
    if (!job)
        return -ENOMEM;
    *job = *order;
    job->fd = -1;
    int r = errand_run((Errand){work, job_free, job, subject, PATIENCE_NS});
    if (r == -ETIME)
        return r;
    if (r == 0 && text)
        buffer_add(text, job->text.data, job->text.size);
    else if (r == 0)
        r = take_fd(&job->fd);
    job_free(job);
    return r;
}

static int read_maps(void *userdata) {
    Job *job = userdata;
    return file_read(AT_FDCWD, job->path, MAPS_MAX, &job->text);
}

int privileged_read_task(pid_t tid, TaskPart part, Buffer *text) {
    static const char *const names[] = {[TASK_NAME] = "comm", [TASK_CGROUP] = "cgroup", [TASK_MAPS] = "maps"};
    Job job = {0};
    if (tid <= 0 || part >= ELEMENTS(names))
        return -EINVAL;
    TEXT_FORMAT(job.path, "/proc/%d/%s", tid, names[part]);
    return part == TASK_MAPS ? run(read_maps, &job, TASK_SUBJECT(tid), text)
                             : file_read(AT_FDCWD, job.path, SMALL_FILE_MAX, text);
}

/* Takes the descriptor. */
static int keep_if_elf(Job *job, int fd) {
    char magic[SELFMAG];
    if (fd < 0)
        return fd;
    if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0) {
        close(fd);
        return -ENOEXEC;
    }
    job->fd = fd;
    return 0;
}

static void name_map_file(char *link, size_t size, const MappedFile *file) {
    text_format(link, size, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, file->tid, file->start, file->end);
}

/* Sets the job's path to the mapping's, and its bounds to what they are now, since mappings are split and joined. */
static int locate_mapping(Job *job, int task_fd) {
    char link[96];
    name_map_file(link, sizeof(link), &job->file);
    ssize_t length = readlink(link, job->path, sizeof(job->path) - 1);
    if (length > 0) {
        job->path[length] = '\0';
        return 0;
    }

    int r = file_read(task_fd, "maps", MAPS_MAX, &job->text);
    MapsLine line;
    for (char *rest = buffer_text(&job->text); r == 0 && maps_next(&rest, &line);)
        if (line.start < job->file.end && line.end > job->file.start && line.inode == job->file.inode) {
            job->file.start = line.start;
            job->file.end = line.end;
            TEXT_COPY(job->path, line.path);
            return 0;
        }
    return r < 0 ? r : -ESRCH;
}

/* The kernel gives a mapping's path from this process's root, which a task under chroot does not share. */
static const char *path_in_root(int task_fd, const char *path) {
    char root[PATH_MAX] = "";
    const char *rest = readlinkat(task_fd, "root", root, sizeof(root) - 1) > 1 ? text_after(path, root) : NULL;
    return rest && rest[0] == '/' ? rest : path;
}

static int open_itself(Job *job, int root_fd, const char *path) {
    char link[96];
    name_map_file(link, sizeof(link), &job->file);
    CLEANUP(closep) int fd = open_regular(-1, link, true);
    if (fd == -EPERM) /* that directory needs a capability of its own */
        fd = open_regular(root_fd, path, true);

    struct stat status;
    if (fd >= 0 && (fstat(fd, &status) < 0 || status.st_ino != job->file.inode))
        return -ESRCH;
    return keep_if_elf(job, take_fd(&fd));
}

/* The last number on a line of /proc/PID/status, or -1. */
static long last_number_of(const char *status, const char *key) {
    const char *line = strstr(status, key), *end = line ? strchr(line + 1, '\n') : NULL;
    const char *tab = end ? memrchr(line, '\t', (size_t)(end - line)) : NULL;
    return tab ? strtol(tab + 1, NULL, 10) : -1;
}

static int open_jit_map(Job *job, int task_fd, int root_fd) {
    int r = file_read(task_fd, "status", SMALL_FILE_MAX, &job->text);
    if (r < 0 || !buffer_text(&job->text))
        return r < 0 ? r : -ENOMEM;
    TEXT_FORMAT(job->path, "/tmp/perf-%ld.map", last_number_of(job->text.data, "\nNStgid:"));

    struct stat status;
    CLEANUP(closep) int fd = open_regular(root_fd, job->path, false);
    if (fd < 0)
        return fd;
    if (fstat(fd, &status) < 0 || status.st_uid != last_number_of(job->text.data, "\nUid:") || status.st_nlink > 1)
        return -EPERM;
    job->fd = take_fd(&fd);
    return 0;
}

static int open_mapped(void *userdata) {
    Job *job = userdata;
    const MappedFile *file = &job->file;
    char path[PATH_MAX];
    TEXT_FORMAT(path, "/proc/%d", file->tid);
    CLEANUP(closep) int task_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(closep) int root_fd = task_fd < 0 ? -1 : openat(task_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root_fd < 0)
        return errno == ENOENT ? -ESRCH : negative_errno();
    if (file->role == MAPPED_JIT_MAP)
        return open_jit_map(job, task_fd, root_fd);

    int r = locate_mapping(job, task_fd);
    if (r < 0)
        return r;
    const char *binary = path_in_root(task_fd, job->path);
    if (file->role == MAPPED_ITSELF)
        return open_itself(job, root_fd, binary);
    if (!debug_file_path(path, file->debug_place, binary, &file->build_id, file->debug_link))
        return -ENOENT;
    return keep_if_elf(job, open_regular(root_fd, path, true));
}

int privileged_open_mapped(const MappedFile *file) {
    if (file->tid <= 0 || file->role > MAPPED_JIT_MAP || !memchr(file->debug_link, '\0', sizeof(file->debug_link)))
        return -EINVAL;
    return run(open_mapped, &(Job){.file = *file}, file->role == MAPPED_ITSELF ? file->device : TASK_SUBJECT(file->tid),
               NULL);
}

static int open_recorded(void *userdata) {
    Job *job = userdata;
    return keep_if_elf(job, open_regular(-1, job->path, true));
}

int privileged_open_recorded(const char *path) {
    Job job = {0};
    return TEXT_COPY(job.path, path) ? run(open_recorded, &job, digest_of_text(path, 0).low, NULL) : -ENAMETOOLONG;
}
