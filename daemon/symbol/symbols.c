#include "symbol/symbols.h"

#include "symbol/demangle.h"

const Symbol *symbols_find(const Symbols *symbols, uint64_t address) {
    size_t low = 0, high = symbols->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (symbols->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address < symbols->items[low - 1].end ? &symbols->items[low - 1] : NULL;
}

static int compare_words(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

size_t symbols_merge(Symbols *symbols, Symbols *more) {
    size_t bytes = 0;
    if (more->count == 0 || !VECTOR_RESERVE(*symbols, symbols->count + more->count))
        return 0;
    VECTOR_FOREACH(symbol, *more) {
        bytes += sizeof(*symbol) + (symbol->name ? strlen(symbol->name) + 16 : 0);
        symbols->items[symbols->count++] = (Symbol){symbol->start, symbol->end, TAKE(symbol->name)};
    }
    qsort(symbols->items, symbols->count, sizeof(Symbol), compare_words);
    return bytes;
}

void symbols_clear(Symbols *symbols) {
    VECTOR_FOREACH(symbol, *symbols)
        free(symbol->name);
    VECTOR_CLEAR(*symbols);
}

void addresses_sort_unique(Addresses *addresses) {
    if (addresses->count == 0)
        return;
    qsort(addresses->items, addresses->count, sizeof(uint64_t), compare_words);
    size_t kept = 1;
    VECTOR_FOREACH(address, *addresses)
        if (*address != addresses->items[kept - 1])
            addresses->items[kept++] = *address;
    addresses->count = kept;
}

size_t addresses_first_from(const Addresses *addresses, uint64_t address) {
    size_t low = 0, count = addresses->count;
    for (; count > 1; count -= count / 2)
        low += addresses->items[low + count / 2 - 1] < address ? count / 2 : 0;
    return low + (count == 1 && addresses->items[low] < address);
}

void addresses_clear(Addresses *addresses) {
    VECTOR_CLEAR(*addresses);
}

int matcher_begin(Matcher *matcher) {
    matcher->matches = calloc(matcher->wanted->count + 1, sizeof(Match));
    if (!matcher->matches)
        return -ENOMEM;
    for (size_t i = 0; i < matcher->wanted->count; i++)
        matcher->matches[i].next_start = UINT64_MAX;
    return 0;
}

/* Of two aliases, the public one tends to have fewer leading underscores, and then the longer name. */
static bool has_better_name(const Matcher *matcher, const Candidate *new, const Candidate *old) {
    char new_name[SYMBOL_NAME_MAX], old_name[SYMBOL_NAME_MAX];
    matcher->read_name(matcher->userdata, new->name, new_name);
    matcher->read_name(matcher->userdata, old->name, old_name);
    size_t new_marks = strspn(new_name, "_"), old_marks = strspn(old_name, "_");
    return new_marks != old_marks ? new_marks < old_marks : strlen(new_name) > strlen(old_name);
}

void matcher_offer(Matcher *matcher, const Candidate *candidate) {
    size_t index = addresses_first_from(matcher->wanted, candidate->start);
    if (index > 0)
        matcher->matches[index - 1].next_start = MIN(matcher->matches[index - 1].next_start, candidate->start);
    if (index == matcher->wanted->count)
        return;

    Candidate *best = &matcher->matches[index].best;
    if (best->rank == 0 || candidate->start > best->start ||
        (candidate->start == best->start &&
         (candidate->rank != best->rank ? candidate->rank > best->rank : has_better_name(matcher, candidate, best))))
        *best = *candidate;
}

static int add_symbol(const Matcher *matcher, const Candidate *nearest, uint64_t address, uint64_t next_start,
                      Symbols *found) {
    if (nearest->rank == 0 || address >= nearest->end)
        return VECTOR_PUSH(*found, (Symbol){nearest->rank ? nearest->end : 0, next_start, NULL}) ? 0 : -ENOMEM;

    char name[SYMBOL_NAME_MAX];
    matcher->read_name(matcher->userdata, nearest->name, name);
    Symbol symbol = {nearest->start, MIN(nearest->end, next_start), name[0] ? demangle(name) : NULL};
    if (VECTOR_PUSH(*found, symbol))
        return 0;
    free(symbol.name);
    return -ENOMEM;
}

int matcher_finish(Matcher *matcher, Symbols *found) {
    const Addresses *wanted = matcher->wanted;
    for (size_t i = wanted->count; i-- > 1;)
        matcher->matches[i - 1].next_start = MIN(matcher->matches[i - 1].next_start, matcher->matches[i].next_start);

    const Candidate *nearest = &matcher->matches[0].best;
    int r = 0;
    for (size_t i = 0; r == 0 && i < wanted->count; i++) {
        if (matcher->matches[i].best.rank > 0)
            nearest = &matcher->matches[i].best;
        if (found->count == 0 || wanted->items[i] >= found->items[found->count - 1].end)
            r = add_symbol(matcher, nearest, wanted->items[i], matcher->matches[i].next_start, found);
    }
    return r;
}

void matcher_clear(Matcher *matcher) {
    free(TAKE(matcher->matches));
}
