#include "settings/faults.h"

#include "common/text.h"

int faults_add(Faults *faults, Origin origin, const char *section, const char *message) {
    faults->count++;
    if (faults->list.count == FAULT_LIMIT)
        return 0;
    Fault fault = {.file = strdup(origin.file), .line = origin.line};
    TEXT_COPY(fault.section, section);
    TEXT_COPY(fault.message, message);
    if (fault.file && VECTOR_PUSH(faults->list, fault))
        return 0;
    free(fault.file);
    return -ENOMEM;
}

int faults_append(Faults *faults, const Faults *more) {
    VECTOR_FOREACH(fault, more->list)
        if (faults_add(faults, (Origin){fault->file, fault->line}, fault->section, fault->message) < 0)
            return -ENOMEM;
    faults->count += more->count - more->list.count;
    faults->fatal |= more->fatal;
    return 0;
}

void faults_forget(Faults *faults, const char *section) {
    size_t kept = 0;
    VECTOR_FOREACH(fault, faults->list)
        if (streq(fault->section, section))
            free(fault->file);
        else
            faults->list.items[kept++] = *fault;
    faults->count -= faults->list.count - kept;
    faults->list.count = kept;
}

void faults_clear(Faults *faults) {
    VECTOR_FOREACH(fault, faults->list)
        free(fault->file);
    free(faults->list.items);
    *faults = (Faults){0};
}

const Fault *faults_find(const Faults *faults, const char *section) {
    VECTOR_FOREACH(fault, faults->list)
        if (streq(fault->section, section))
            return fault;
    return NULL;
}
