#include "symbol/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "common/text.h"
#include "symbol/symbols.h"

typedef struct Output {
    char text[SYMBOL_NAME_MAX];
    size_t size;
    jmp_buf full;
} Output;

/* Back-references let a short name expand without bound, and the demanglers have no other way to stop. */
static void append(const char *piece, size_t size, void *userdata) {
    Output *output = userdata;
    size_t taken = MIN(size, sizeof(output->text) - 1 - output->size);
    memcpy(output->text + output->size, piece, taken);
    output->size += taken;
    if (taken < size)
        longjmp(output->full, 1); /* NOLINT(cert-err52-cpp) */
}

static bool try_demangler(int (*demangler)(const char *, int, demangle_callbackref, void *), const char *name,
                          Output *output) {
    output->size = 0;
    if (setjmp(output->full) != 0)
        return true;
    return demangler(name, DMGL_NO_OPTS, append, output);
}

char *demangle(const char *name) {
    Output output;
    /* Rust first, since its older names are valid C++ too. */
    if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') &&
        (try_demangler(rust_demangle_callback, name, &output) ||
         try_demangler(cplus_demangle_v3_callback, name, &output))) {
        output.text[output.size] = '\0';
        name = output.text;
    }
    char *copy = strdup(name);
    if (copy)
        text_make_printable(copy);
    return copy;
}
