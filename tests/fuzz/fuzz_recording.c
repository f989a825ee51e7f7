/* The input is a perf.data. */
#include "fuzzing.h"
#include "store/replay.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(archive_freep) Archive *archive = NULL;
    Error error;
    int fd = memory_file(data, size);
    if (fd >= 0 && lseek(fd, 0, SEEK_SET) == 0 &&
        replay_load(fd, &no_sources, (Omissions){.times = size % 2}, &archive, &error) == 0)
        run_every_analysis(archive);
    return 0;
}
