#include "common/thread.h"

int thread_start(pthread_t *thread, const char *name, void *(*function)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    int r = pthread_create(thread, &attributes, function, argument);
    pthread_attr_destroy(&attributes);
    if (r != 0)
        return -r;
    if (name)
        pthread_setname_np(*thread, name);
    return 0;
}
