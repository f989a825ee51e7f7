#include "count/cgroup_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>

#define ROOT_INODE 1

/* In a cgroup namespace a mount shows a subtree, whose paths are not the host's. */
static int open_root(void) {
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    struct mntent mount;
    struct stat status;
    char text[2 * PATH_MAX];
    int fd = -1;
    while (mounts && fd < 0 && getmntent_r(mounts, &mount, text, sizeof(text)))
        if (streq(mount.mnt_type, "cgroup2") && stat(mount.mnt_dir, &status) == 0 && status.st_ino == ROOT_INODE)
            fd = open(mount.mnt_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (mounts)
        endmntent(mounts);
    return fd;
}

/* A directory has a link for each one in it, beside its own two. */
static int add_children(int root_fd, const char *path, StringList *paths) {
    const char *relative = path[1] ? path + 1 : ".";
    struct stat status;
    if (fstatat(root_fd, relative, &status, 0) < 0 || status.st_nlink == 2)
        return 0;
    CLEANUP(closep) int fd = openat(root_fd, relative, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        return 0;
    take_fd(&fd);
    int r = 0;
    for (const struct dirent *child; r == 0 && (child = readdir(directory));)
        if (child->d_type == DT_DIR && !streq(child->d_name, ".") && !streq(child->d_name, ".."))
            r = string_list_addf(paths, "%s/%s", path[1] ? path : "", child->d_name);
    closedir(directory);
    return r;
}

int cgroup_tree_list(StringList *paths) {
    CLEANUP(closep) int root_fd = open_root();
    int r = root_fd < 0 ? 0 : string_list_add(paths, "/");
    for (size_t i = 0; r == 0 && i < paths->count; i++)
        r = add_children(root_fd, paths->items[i], paths);
    return r;
}
