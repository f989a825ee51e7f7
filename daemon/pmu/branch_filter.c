#include "pmu/branch_filter.h"

#include <linux/perf_event.h>

#include "common/parse.h"
#include "common/text.h"

#define MODES (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL)

static const struct {
    const char *word;
    uint64_t bits;
} words[] = {
    {"any", PERF_SAMPLE_BRANCH_ANY},           {"call", PERF_SAMPLE_BRANCH_ANY_CALL},
    {"return", PERF_SAMPLE_BRANCH_ANY_RETURN}, {"indirect", PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_IND_JUMP},
    {"conditional", PERF_SAMPLE_BRANCH_COND},  {"call-stack", PERF_SAMPLE_BRANCH_CALL_STACK},
    {"user", PERF_SAMPLE_BRANCH_USER},         {"kernel", PERF_SAMPLE_BRANCH_KERNEL},
};

static uint64_t bits_of(const char *word) {
    for (size_t i = 0; i < ELEMENTS(words); i++)
        if (strcasecmp(words[i].word, word) == 0)
            return words[i].bits;
    return 0;
}

int branch_filter_parse(const char *text, uint64_t *ret) {
    char copy[128];
    bool on;
    uint64_t filter = 0;
    if (parse_boolean(text, &on) == 0) {
        *ret = on ? PERF_SAMPLE_BRANCH_ANY : 0;
        return 0;
    }
    if (!TEXT_COPY(copy, text))
        return -EINVAL;
    for (char *rest = copy, *word; (word = strsep(&rest, " \t,"));) {
        if (word[0] && !bits_of(word))
            return -EINVAL;
        filter |= bits_of(word);
    }
    /* The hardware keeps a stack of user calls alone, and nothing beside it. */
    if (filter & PERF_SAMPLE_BRANCH_CALL_STACK &&
        filter & ~(uint64_t)(PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_USER))
        return -EINVAL;
    *ret = filter & ~(uint64_t)MODES ? filter : filter | PERF_SAMPLE_BRANCH_ANY;
    return 0;
}

const char *branch_filter_word(uint64_t bit) {
    for (size_t i = 0; i < ELEMENTS(words); i++)
        if ((words[i].bits & -words[i].bits) == bit)
            return words[i].word;
    return NULL;
}
