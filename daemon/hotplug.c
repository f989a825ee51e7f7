#include "hotplug.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#define KERNEL_UEVENTS 1

int hotplug_open(void) {
    const struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS};
    CLEANUP(closep) int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
        return negative_errno();
    return take_fd(&fd);
}

unsigned hotplug_drain(int fd) {
    for (unsigned news = 0;;) {
        char head[128] = ""; /* "offline@/devices/system/cpu/cpu1"; the rest is dropped */
        if (recv(fd, head, sizeof(head) - 1, 0) < 0 && errno != ENOBUFS)
            return news;
        news |= !head[0] || strstr(head, "line@/devices/system/cpu/") ? HOTPLUG_CPU : 0;
        news |= !head[0] || strstr(head, "add@/module/") ? HOTPLUG_MODULE : 0;
    }
}
