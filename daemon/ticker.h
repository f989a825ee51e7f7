/* The interval thread. It sleeps on a periodic timer, so it does not drift, and does nothing but call back. */
#pragma once

#include "common/base.h"

typedef struct Ticker Ticker;

typedef void (*TickHandler)(void *userdata, uint64_t missed_beats);

/* The first beat is one period after `start_ns`, on CLOCK_BOOTTIME, so that one comes right after a suspend. */
int ticker_new(int64_t start_ns, int64_t period_ns, TickHandler handler, void *userdata, Ticker **ret);
/* Calls back once now, from this thread, and beats from here on. */
void ticker_restart(Ticker *ticker, int64_t period_ns);
Ticker *ticker_free(Ticker *ticker);
