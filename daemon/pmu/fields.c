#include "pmu/fields.h"

#include "common/text.h"

/* The format gives every argument of a system call as an unsigned long, whatever its type. */
static void narrow_argument(const char *type, FieldAccess *access) {
    static const char *const ints[] = {"int",   "pid_t", "clockid_t", "timer_t",     "mqd_t",
                                       "key_t", "rwf_t", "__s32",     "key_serial_t"};
    static const char *const unsigned_ints[] = {"unsigned int", "unsigned", "u32", "__u32", "uid_t", "gid_t", "qid_t"};
    static const char *const longs[] = {"long", "off_t", "loff_t"};
    type = text_after(type, "const ") ? text_after(type, "const ") : type;
    bool is_int = text_lookup(ints, ELEMENTS(ints), type) >= 0;
    access->is_signed = is_int || text_lookup(longs, ELEMENTS(longs), type) >= 0;
    if (is_int || text_lookup(unsigned_ints, ELEMENTS(unsigned_ints), type) >= 0)
        access->size = sizeof(int32_t);
    else if (streq(type, "umode_t"))
        access->size = sizeof(uint16_t);
}

static uint16_t attribute(const char *line, const char *name) {
    const char *found = strstr(line, name);
    return found ? (uint16_t)strtoul(found + strlen(name), NULL, 10) : 0;
}

/* Takes what follows "field:". False for one that can be neither compared nor counted. */
static bool parse_field(char *line, bool is_system_call, TraceField *field) {
    char *type = strsep(&line, ";");
    bool is_array = text_ends_with(type, "]");
    if (is_array)
        type[strcspn(type, "[")] = '\0';
    char *name = strrchr(type, ' ');
    if (!line || !name || !TEXT_COPY(field->name, name + 1) || text_after(field->name, "common_"))
        return false;
    *name = '\0';

    FieldAccess *access = &field->access;
    *access =
        (FieldAccess){SOURCE_NUMBER, attribute(line, "offset:"), attribute(line, "size:"), attribute(line, "signed:")};
    field->is_pointer = strchr(type, '*') || text_after(type, "cap_user_");
    bool fits_a_number = bit_count(access->size) == 1 && access->size <= sizeof(uint64_t);
    if (is_system_call) {
        narrow_argument(type, access);
        return fits_a_number && !text_after(field->name, "__") && !text_after(type, "__data_loc");
    }
    if (streq(type, "__data_loc char[]"))
        access->source = SOURCE_LOCATED_TEXT;
    else if (is_array && text_ends_with(type, "char") && !strstr(type, "unsigned"))
        access->source = SOURCE_TEXT;
    else if (streq(type, "char *") || streq(type, "const char *"))
        access->source = SOURCE_POINTED_TEXT;
    return field_is_text(access) || (!is_array && !strstr(type, "_loc ") && fits_a_number);
}

/* Addresses are often kept as integers. Then the name tells, or the way in which the field is printed. */
static bool holds_address(const char *format, const TraceField *field) {
    static const char *const names[] = {"ip",    "pc",     "sp",       "ptr",    "va",    "hva", "brk",
                                        "start", "end",    "vstart",   "vend",   "entry", "rip", "call_site",
                                        "site",  "caller", "vm_start", "vm_end", "newsp", "tls", "ctx_id"};
    static const char *const mappers[] = {"mmap", "mremap", "brk", "shmat", "map_shadow_stack"};
    const char *name = field->name, *call = text_after(format, "name: sys_exit_");
    if (field->access.size != sizeof(void *))
        return false;
    if (strstr(name, "addr") || text_ends_with(name, "_ip") || text_lookup(names, ELEMENTS(names), name) >= 0)
        return true;
    for (size_t i = 0; call && i < ELEMENTS(mappers); i++)
        if (text_after(call, mappers[i]) && call[strlen(mappers[i])] == '\n')
            return true;
    char cast[sizeof(((TraceField *)0)->name) + 8];
    TEXT_FORMAT(cast, "*)REC->%s", name);
    for (const char *at = format; (at = strstr(at, cast)); at++)
        if (strchr(",) \n", at[strlen(cast)]))
            return true;
    return false;
}

int fields_parse(const char *format, bool is_system_call, TraceFieldList *fields) {
    static const TraceField generic[] = {
        {"comm", {SOURCE_COMM, 0, COMM_BYTES, false}, false},
        {"cpu", {SOURCE_CPU, 0, sizeof(int32_t), true}, false},
        {"common_pid", {SOURCE_TID, 0, sizeof(int32_t), true}, false},
    };
    CLEANUP(freep) char *copy = strdup(format);
    if (!copy)
        return -ENOMEM;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        TraceField field = {0};
        line = text_trim(line);
        if (!text_after(line, "field:") || !parse_field(line + strlen("field:"), is_system_call, &field))
            continue;
        field.is_pointer |= holds_address(format, &field);
        if (!VECTOR_PUSH(*fields, field))
            return -ENOMEM;
    }
    Error absent;
    for (size_t i = 0; i < ELEMENTS(generic); i++)
        if (!field_find(fields, generic[i].name, &absent) && !VECTOR_PUSH(*fields, generic[i]))
            return -ENOMEM;
    return 0;
}
