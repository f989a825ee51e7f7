#pragma once

#define EMBED_FILE(name, path)                                                                             \
    __asm__(".pushsection .rodata\n.balign 8\n" #name ":\n.incbin \"" path "\"\n" #name "_end:\n.byte 0\n" \
            ".globl " #name ", " #name "_end\n.hidden " #name ", " #name "_end\n.popsection");             \
    extern const char name[], name##_end[] /* NOLINT(bugprone-macro-parentheses) */

/* Defines `name` as the bytes of a file in the source tree, or in the build's, with a NUL after them. meson.build lists
 * such files, so that a change to one is rebuilt. */
#define EMBED(name, path) EMBED_FILE(name, EMBED_ROOT "/" path)
#define EMBED_BUILT(name, path) EMBED_FILE(name, EMBED_BUILD_ROOT "/" path)

#define EMBEDDED_SIZE(name) ((uintptr_t)name##_end - (uintptr_t)(name))
