/* The input is a filter, and from its second line on a tracepoint's format. */
#include "fuzzing.h"
#include "pmu/fields.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Filter filter, again;
    CLEANUP(freep) char *text = strndup((const char *)data, size);
    CLEANUP(field_list_clear) TraceFieldList fields = {0};
    Error error;
    char *format = text;
    strsep(&format, "\n");
    if (!format || fields_parse(format, size % 2, &fields) < 0 || filter_parse(text, &fields, &filter, &error) < 0)
        return 0;
    for (size_t i = 0; i < filter.table.count; i++)
        if (filter.table.tests[i].if_true <= i || filter.table.tests[i].if_false <= i)
            abort();
    /* The kernel's text must say what the table does. */
    if (filter_parse(filter.text, &fields, &again, &error) == 0 && again.table.count != filter.table.count)
        abort();
    return 0;
}
