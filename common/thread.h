#pragma once

#include <pthread.h>

#include "common/base.h"

/* Small enough that the kernel never backs a stack with a huge page. */
#define THREAD_STACK_BYTES ((size_t)512 * 1024)

/* `name` may be NULL. */
int thread_start(pthread_t *thread, const char *name, void *(*function)(void *), void *argument);

static inline pthread_mutex_t *mutex_acquire(pthread_mutex_t *mutex) {
    pthread_mutex_lock(mutex);
    return mutex;
}
DEFINE_CLEANUP(pthread_mutex_t *, pthread_mutex_unlock)

/* Holds the mutex to the end of the scope. */
#define LOCKED(mutex) \
    CLEANUP(pthread_mutex_unlockp) __attribute__((unused)) pthread_mutex_t *held = mutex_acquire(mutex)
