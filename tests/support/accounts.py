"""Users and groups that exist only for the programs that are started with a prefix from here."""

from collections import namedtuple

from support import machine

ADMIN_GROUP = 61001
READ_GROUP = 61002
PLAIN_GROUP = 61003


class Account(namedtuple("Account", "name uid gid other_groups")):
    @property
    def identity(self):
        """Arguments for subprocess."""
        return {"user": self.uid, "group": self.gid, "extra_groups": self.other_groups}


ROOT = Account("root", 0, 0, ())
NOBODY = Account("nobody", machine.NOBODY, machine.NOBODY, ())
SERVICE_USER = Account("perfstatd", 61010, 61010, ())
ADMIN = Account("admin", 61011, PLAIN_GROUP, (ADMIN_GROUP,))
PRIMARY_ADMIN = Account("primary-admin", 61012, ADMIN_GROUP, ())
READER = Account("reader", 61013, PLAIN_GROUP, (READ_GROUP,))
STRANGER = Account("stranger", 61014, PLAIN_GROUP, ())

USERS = (ROOT, NOBODY, ADMIN, PRIMARY_ADMIN, READER, STRANGER)
GROUPS = {"root": 0, "nogroup": NOBODY.gid, "perfstatd": SERVICE_USER.gid, "perfstatd-admin": ADMIN_GROUP,
          "perfstatd-read": READ_GROUP, "plain": PLAIN_GROUP}


def with_accounts(directory, users=USERS):
    """A command prefix. The directory gets the files that stand in for the host's."""
    files = {
        "passwd": [f"{user.name}:x:{user.uid}:{user.gid}::/:/bin/false" for user in users],
        "group": [f"{name}:x:{gid}:" + ",".join(user.name for user in users if gid in user.other_groups)
                  for name, gid in GROUPS.items()],
    }
    for name, lines in files.items():
        (directory / name).write_text("".join(f"{line}\n" for line in lines))
        (directory / name).chmod(0o644)
    return machine.after_mounts(" && ".join(f"mount --bind {directory / name} /etc/{name}" for name in files))
