/* The input is read as each of the texts that processes have a say in: maps, a JIT map, kallsyms and a cgroup's path.
 */
#include "common/cgroup_path.h"
#include "common/maps.h"
#include "fuzzing.h"
#include "symbol/jit_map.h"
#include "symbol/kallsyms.h"

static int input_fd;

static int open_input(void) {
    return dup(input_fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(freep) char *text = strndup((const char *)data, size);
    CLEANUP(closep) int fd = input_fd = memory_file(data, size);
    CLEANUP(symbols_clear) Symbols compiled = {0}, of_kernel = {0};
    CLEANUP(kallsyms_clear) Kallsyms kallsyms = {0};
    const Addresses wanted = {.items = (uint64_t[]){0, 0x1001, 0x2000, UINT64_MAX - 1}, .count = 4};

    cgroup_path_names(text, &(CgroupNames){0});
    MapsLine line;
    for (char *rest = text; maps_next(&rest, &line);)
        if (strchr(line.path, '\n'))
            abort();
    (void)jit_map_find(fd, &wanted, &compiled);
    if (kallsyms_read(&kallsyms, &(Sources){.open_kallsyms = open_input}, "_text", KALLSYMS_WHOLE) == 0)
        (void)kallsyms_find(&kallsyms, size % 2 ? "m" : "", "_text", &wanted, &of_kernel);
    return 0;
}
