#include <fcntl.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/text.h"
#include "kernel/privileged.h"

/* Fields of /proc/PID/stat, counted from 1 as in proc(5). */
#define STAT_STATE 3
#define STAT_USER_TIME 14
#define STAT_SYSTEM_TIME 15
#define STAT_THREAD_COUNT 20
#define STAT_START_TIME 22

static int read_stat(int task_fd, Task *task) {
    char line[2048];
    int r = file_read_line(line, sizeof(line), task_fd, "stat");
    if (r < 0)
        return r;
    char *rest = strrchr(line, ')'); /* the name before it may hold anything */
    if (!rest || !rest[1])
        return -EIO;
    rest += 2;

    for (int number = STAT_STATE; rest; number++) {
        const char *field = strsep(&rest, " ");
        if (number == STAT_STATE)
            task->exited = field[0] == 'Z' || field[0] == 'X';
        if (number == STAT_USER_TIME || number == STAT_SYSTEM_TIME)
            task->thread_ticks += strtoull(field, NULL, 10);
        if (number == STAT_THREAD_COUNT)
            task->process_exited = task->exited && strtol(field, NULL, 10) <= 1;
        if (number == STAT_START_TIME) {
            task->start_time = strtoull(field, NULL, 10);
            return 0;
        }
    }
    return -EIO;
}

static int read_process_id(int task_fd, Task *task) {
    CLEANUP(buffer_clear) Buffer status = {0};
    int r = file_read(task_fd, "status", (size_t)1 << 20, &status);
    if (r < 0)
        return r;
    const char *line = buffer_text(&status) ? strstr(status.data, "\nTgid:") : NULL;
    if (!line)
        return -EIO;
    task->process = (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10);
    return 0;
}

static int compare_ids(const void *a, const void *b) {
    return *(const pid_t *)a - *(const pid_t *)b;
}

static int list_threads(int task_fd, ThreadList *threads) {
    CLEANUP(string_list_clear) StringList names = {0};
    int r = file_list(&names, task_fd, "task");
    if (r < 0)
        return r;

    /* A listing can skip a thread when another one exits. The directory has a link for each. */
    struct stat directory;
    if (fstatat(task_fd, "task", &directory, 0) < 0)
        return negative_errno();
    if (directory.st_nlink != names.count + 2)
        return -EAGAIN;

    threads->count = 0;
    if (!VECTOR_RESERVE(*threads, names.count))
        return -ENOMEM;
    VECTOR_FOREACH(name, names)
        threads->items[threads->count++] = (pid_t)strtol(*name, NULL, 10);
    qsort(threads->items, threads->count, sizeof(pid_t), compare_ids);
    return 0;
}

int privileged_describe_task(pid_t tid, Task *task, ThreadList *threads) {
    /* The directory stays bound to this task, even if its id is reused between the reads. The one under task/ is the
     * thread's own, whose stat does not sum over the whole process. */
    char path[64];
    TEXT_FORMAT(path, "/proc/%d", tid);
    CLEANUP(closep) int process_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    TEXT_FORMAT(path, "task/%d", tid);
    CLEANUP(closep) int thread_fd = process_fd < 0 ? -1 : openat(process_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    *task = (Task){0};
    int r = thread_fd < 0 ? negative_errno() : read_stat(thread_fd, task);
    Task whole = {0};
    if (r == 0 && !threads)
        r = read_stat(process_fd, &whole);
    task->process_ticks = whole.thread_ticks;
    if (r == 0)
        r = read_process_id(thread_fd, task);
    if (r == 0 && threads)
        r = list_threads(process_fd, threads);
    return r == -ENOENT ? -ESRCH : r;
}
