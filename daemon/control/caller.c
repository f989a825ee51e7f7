#include "control/caller.h"

#include <grp.h>
#include <sys/socket.h>

#include "kernel/kernel.h"

static bool is_member(const char *name, const gid_t *groups, size_t group_count) {
    const struct group *group = getgrnam(name);
    for (size_t i = 0; group && i < group_count; i++)
        if (groups[i] == group->gr_gid)
            return true;
    return false;
}

Access access_for(uid_t uid, const gid_t *groups, size_t group_count, uid_t owner) {
    if (uid == 0 || uid == owner || is_member(ADMIN_GROUP, groups, group_count))
        return ACCESS_CHANGE;
    return is_member(READ_GROUP, groups, group_count) ? ACCESS_READ : ACCESS_NONE;
}

int caller_of_socket(int fd, uid_t owner, Caller *ret) {
    struct ucred peer;
    socklen_t size = sizeof(peer), groups_size = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &groups_size) < 0 && errno != ERANGE))
        return negative_errno();

    CLEANUP(freep) gid_t *groups = malloc(sizeof(gid_t) + groups_size);
    if (!groups)
        return -ENOMEM;
    groups[0] = peer.gid;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups + 1, &groups_size) < 0)
        return negative_errno();
    *ret = (Caller){peer.uid, peer.pid, access_for(peer.uid, groups, 1 + groups_size / sizeof(gid_t), owner)};
    return 0;
}
