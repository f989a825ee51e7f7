#include "privileges.h"

#include <grp.h>
#include <pwd.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "common/log.h"

#define SERVICE_USER "perfstatd"
#define NOBODY_ID 65534

DEFINE_CLEANUP(cap_t, cap_free)

static int set_capabilities(bool may_bind) {
    const cap_value_t bind = CAP_NET_BIND_SERVICE;
    CLEANUP(cap_freep) cap_t held = cap_get_proc(), kept = cap_init();
    cap_flag_value_t value = CAP_CLEAR;
    if (may_bind)
        cap_get_flag(held, bind, CAP_PERMITTED, &value);
    cap_set_flag(kept, CAP_PERMITTED, 1, &bind, value);
    cap_set_flag(kept, CAP_EFFECTIVE, 1, &bind, value);
    /* The unit, which has none to begin with, forbids the call. */
    return cap_compare(held, kept) != 0 && cap_set_proc(kept) < 0 ? negative_errno() : 0;
}

static int leave_root(Error *error) {
    const struct passwd *user = getpwnam(SERVICE_USER);
    user = user ? user : getpwnam("nobody");
    uid_t uid = user ? user->pw_uid : NOBODY_ID;
    gid_t gid = user ? user->pw_gid : NOBODY_ID;

    for (cap_value_t value = 0; value < cap_max_bits(); value++)
        (void)cap_drop_bound(value);
    if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0 && setresgid(gid, gid, gid) == 0 && setgroups(0, NULL) == 0 &&
        setresuid(uid, uid, uid) == 0)
        return 0;
    if (errno != EINVAL)
        return FAIL(error, -EPERM, "cannot give up root: %s; grant CAP_SETUID and CAP_SETGID, or start as another user",
                    strerror(errno));
    log_warning("This user namespace has no user but its root, so the daemon stays that, without capabilities.");
    return 0;
}

int privileges_drop_most(Error *error) {
    int r = getuid() == 0 || geteuid() == 0 ? leave_root(error) : 0;
    return r < 0 ? r : set_capabilities(true);
}

int privileges_drop_rest(Error *error) {
    int r = set_capabilities(false);
    if (r == 0 && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_KEEPCAPS, 0, 0, 0, 0) < 0))
        r = negative_errno();
    return r < 0 ? FAIL(error, r, "cannot give up the capabilities: %s", strerror(-r)) : 0;
}
