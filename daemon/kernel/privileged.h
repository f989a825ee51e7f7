/* What the opener does for each call of kernel.h. */
#pragma once

#include "kernel/kernel.h"
#include "kernel/message.h"

void privileged_open_events(const OpenRequest *requests, size_t count, int *results);
int privileged_set_filter(int fd, const char *filter);
Privileges privileged_privileges(void);
int privileged_describe_task(pid_t tid, Task *task, ThreadList *threads);
int privileged_read_task(pid_t tid, TaskPart part, Buffer *text);
int privileged_open_mapped(const MappedFile *file);
int privileged_open_recorded(const char *path);
int privileged_load_meter(const MeterShape *shape, Message *reply);
int privileged_load_probe(const ProbeShape *shape, Message *reply);
int privileged_feed_map(int map_fd, const uint32_t *indexes, const int *fds, size_t count);
int privileged_find_tracepoint(const char *name, uint64_t *ret_id);
int privileged_list_tracepoints(StringList *names);
int privileged_read_tracepoint(const char *name, Buffer *format);

int privileged_read_own(const Paths *paths, OwnFile file, Buffer *text);
int privileged_write_own(const Paths *paths, OwnFile file, const Buffer *text);
int privileged_read_key_file(const Paths *paths, const char *path, Buffer *text);

/* Gives up for good every capability that the calls above turn out not to need. */
int privileged_shed_capabilities(void);
