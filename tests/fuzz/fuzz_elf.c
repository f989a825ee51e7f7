/* The input is a file behind a mapping: an ELF file or a JIT map. */
#include "fuzzing.h"
#include "symbol/elf_symbols.h"
#include "symbol/jit_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(closep) int fd = memory_file(data, size);
    CLEANUP(addresses_clear) Addresses wanted = {0};
    CLEANUP(symbols_clear) Symbols in_elf = {0}, in_map = {0};
    CLEANUP(elf_file_close) ElfFile file = {0};
    for (uint64_t address = 0; address < 0x5000; address += 0x90)
        (void)VECTOR_PUSH(wanted, address);

    if (elf_file_open(&file, fd) == 0) {
        ElfFacts facts;
        char link[NAME_MAX + 1];
        elf_file_facts(&file, &facts);
        elf_file_debug_link(&file, link, &(uint32_t){0});
        (void)elf_symbols_find(fd, -1, &wanted, &in_elf);
    }
    (void)jit_map_find(fd, &wanted, &in_map);
    return 0;
}
