/* What is done with an event once it is open. None of it needs privilege. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

/* The number of bytes, or a negative errno. */
ssize_t descriptor_read(int fd, void *values, size_t size);
int descriptor_enable(int fd);
int descriptor_disable(int fd);

/* Sends an event's records to the ring of another on the same CPU. */
int descriptor_redirect(int fd, int ring_fd);

/* Maps the control page and a ring of `size` bytes behind it. The kernel overwrites a ring that is not `drained`. */
int descriptor_map(int fd, size_t size, bool drained, void **ret);
void descriptor_unmap(void *page, size_t size);

/* Closing a tracepoint's last event blocks for about 70 ms, so a thread of its own does it. */
void descriptor_close_later(int fd);

/* For an event that is no tracepoint, or that holds a counter which the next open needs. */
void descriptor_close(int fd);

/* Returns once all that was to be closed later is closed. */
void descriptor_wait_closed(void);

/* Raises the soft limit so that `events` may be open, if the hard limit allows. Gives how many may be. */
size_t descriptor_allowance(size_t events);

/* Gives how many of `wanted` sampling may have, and keeps those from the events above. */
size_t descriptor_set_aside(size_t wanted);

/* What a user may map as rings, for `cpus` online CPUs that each bring `bytes_a_cpu`. */
size_t descriptor_lockable_bytes(size_t cpus, size_t bytes_a_cpu);

/* How many descriptors are kept from events, for connections. */
size_t descriptor_spare(void);

/* CLOCK_MONOTONIC, which like an event's time_enabled stands still in suspend. */
int64_t descriptor_clock_ns(void);
