#include "expr/filter.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "common/buffer.h"
#include "common/text.h"
#include "expr/scanner.h"

#define VALUE_MAX 256 /* the kernel's, for a text */

typedef struct Parser {
    Scanner scanner;
    const TraceFieldList *fields;
    FilterTable *table;
    Buffer text;
} Parser;

/* The branches that leave a part of the filter and lead nowhere yet. Bit 2N is test N's if_true, the next its other. */
typedef struct Exits {
    uint64_t held, failed;
} Exits;

typedef struct Operator {
    const char *text;
    uint32_t holds;
} Operator;

static const Operator operators[] = {
    {"==", HOLDS_IF_EQUAL},
    {"!=", HOLDS_IF_LESS | HOLDS_IF_GREATER},
    {"<=", HOLDS_IF_LESS | HOLDS_IF_EQUAL},
    {">=", HOLDS_IF_GREATER | HOLDS_IF_EQUAL},
    {"<", HOLDS_IF_LESS},
    {">", HOLDS_IF_GREATER},
    {"&", HOLDS_IF_ANY_BIT},
    {"~", HOLDS_IF_GLOB},
};

const TraceField *field_find(const TraceFieldList *fields, const char *name, Error *error) {
    VECTOR_FOREACH(field, *fields)
        if (streq(field->name, name))
            return field;
    error_format(error, "there is no field \"%.40s\"; the fields are", name);
    VECTOR_FOREACH(field, *fields)
        error_format(error, "%s %s", error->text, field->name);
    return NULL;
}

static void lead(FilterTable *table, uint64_t exits, uint64_t target) {
    while (exits) {
        unsigned bit = bit_pop(&exits);
        *(bit % 2 ? &table->tests[bit / 2].if_false : &table->tests[bit / 2].if_true) = (uint32_t)target;
    }
}

static size_t glob_element_length(const char *pattern) {
    if (pattern[0] != '[')
        return pattern[0] == '\\' && pattern[1] ? 2 : 1;
    const char *first = pattern + 1 + (pattern[1] == '!'), *closing = *first ? strchr(first + 1, ']') : NULL;
    return closing ? (size_t)(closing + 1 - pattern) : 1;
}

/* False if no name is long enough to match. */
static bool compile_glob(const char *pattern, bool is_literal, CommGlob *glob) {
    unsigned matched = 0;
    for (size_t length; *pattern; pattern += length) {
        char element[VALUE_MAX];
        length = is_literal ? 1 : glob_element_length(pattern);
        if (!is_literal && *pattern == '*') {
            glob->stars |= (uint16_t)BIT(matched);
            continue;
        }
        if (++matched == COMM_BYTES)
            return false;
        TEXT_FORMAT(element, "%s%.*s", is_literal ? "\\" : "", (int)length, pattern);
        for (size_t byte = 1; byte < ELEMENTS(glob->steps); byte++)
            if (fnmatch(element, (char[]){(char)byte, '\0'}, 0) == 0)
                glob->steps[byte] |= (uint16_t)BIT(matched);
    }
    glob->end = (uint16_t)BIT(matched);
    return true;
}

static int take_text(Parser *parser, const TraceField *field, const char *value, FilterTest *test) {
    bool is_glob = test->holds == HOLDS_IF_GLOB, negated = is_glob && value[0] == '!';
    value += negated;
    if (field->access.source == SOURCE_COMM && !compile_glob(value, !is_glob, &test->glob))
        return scanner_fail(&parser->scanner, "the kernel keeps the first %d characters of comm", COMM_BYTES - 1);
    /* The kernel has short cuts, which take a first digit for an index and match an end against a field's padding. */
    const char *guard = !is_glob ? "" : value[0] == '*' ? "*" : isdigit((unsigned char)value[0]) ? "\\" : "";
    char quote = strchr(value, '"') ? '\'' : '"';
    buffer_addf(&parser->text, "%c%s%s%s%c", quote, negated ? "!" : "", guard, value, quote);
    test->holds = HOLDS_IF_GLOB;
    return 0;
}

static int take_number(Parser *parser, const TraceField *field, const char *value, FilterTest *test) {
    bool negative = value[0] == '-';
    char *end;
    errno = 0;
    uint64_t size = strtoull(value + negative, &end, 0), all = UINT64_MAX >> (64 - 8 * field->access.size);
    if (*end || !strchr("0123456789", value[negative]) || !value[negative])
        return scanner_fail(&parser->scanner, "%s is a number, and \"%.40s\" is none", field->name, value);
    bool is_signed = field->access.is_signed;
    if (errno == ERANGE || size > (negative                                       ? (is_signed ? all / 2 + 1 : 0)
                                   : is_signed && test->holds != HOLDS_IF_ANY_BIT ? all / 2
                                                                                  : all))
        return scanner_fail(&parser->scanner, "%.40s does not fit %s, which is %s and has %d bits", value, field->name,
                            is_signed ? "signed" : "unsigned", 8 * field->access.size);
    test->operand = negative ? -size : size;
    buffer_addf(&parser->text, is_signed ? "%" PRId64 : "%" PRIu64, (uint64_t)test->operand);
    return 0;
}

static int parse_test(Parser *parser, Exits *exits) {
    Scanner *scanner = &parser->scanner;
    char word[VALUE_MAX];
    Error unknown;
    const char *start = scanner->at;
    int r = scanner_word(scanner, "_", "a field", word, sizeof(word));
    if (r < 0)
        return r;
    const TraceField *field = field_find(parser->fields, word, &unknown);
    if (!field) {
        scanner->at = start;
        return scanner_fail(scanner, "%s", unknown.text);
    }
    if (parser->table->count == FILTER_TEST_LIMIT)
        return scanner_fail(scanner, "a filter may have %d comparisons", FILTER_TEST_LIMIT);

    bool is_text = field_is_text(&field->access),
         is_conjunction = scanner_peek(scanner) == '&' && scanner->at[1] == '&';
    const Operator *found = NULL;
    for (const Operator *next = operators; !found && !is_conjunction && next < operators + ELEMENTS(operators); next++)
        if ((next < operators + 2 || is_text == (next->holds == HOLDS_IF_GLOB)) && scanner_take(scanner, next->text))
            found = next;
    if (!found && field->is_pointer && scanner_peek(scanner) == '~')
        return scanner_fail(scanner, "%s is a pointer, and the text behind it cannot be read", field->name);
    if (found && found->holds == HOLDS_IF_ANY_BIT && field->access.source == SOURCE_CPU)
        return scanner_fail(scanner, "cpu takes ==, !=, <, <=, > or >=");
    if (!found)
        return scanner_expected(scanner, is_text ? "==, != or ~" : "==, !=, <, <=, >, >= or &");

    unsigned first_bit = 2 * (unsigned)parser->table->count;
    FilterTest *test = &parser->table->tests[parser->table->count++];
    test->field = field->access;
    test->holds = found->holds;
    buffer_addf(&parser->text, "%s %s ", field->name, found->text);
    r = scanner_word(scanner, "_-./:*?", "a value", word, sizeof(word));
    bool negated = is_text && (found->holds & HOLDS_IF_LESS || (found->holds == HOLDS_IF_GLOB && word[0] == '!'));
    *exits = (Exits){BIT(first_bit + negated), BIT(first_bit + !negated)};
    return r < 0 ? r : (is_text ? take_text : take_number)(parser, field, word, test);
}

static int parse_joined(Parser *parser, bool by_or, Exits *exits);

static int parse_operand(Parser *parser, Exits *exits) {
    Scanner *scanner = &parser->scanner;
    bool negated = scanner_take(scanner, "!");
    if (!negated && !scanner_take(scanner, "("))
        return parse_test(parser, exits);

    buffer_add_text(&parser->text, negated ? "!(" : "(");
    int r = scanner_descend(scanner);
    if (r == 0)
        r = negated ? parse_operand(parser, exits) : parse_joined(parser, true, exits);
    if (r == 0 && !negated && !scanner_take(scanner, ")"))
        return scanner_expected(scanner, "&&, || or )");
    if (negated)
        SWAP(exits->held, exits->failed);
    scanner->depth--;
    buffer_add_char(&parser->text, ')');
    return r;
}

static int parse_joined(Parser *parser, bool by_or, Exits *exits) {
    uint64_t decided = 0, *deciding = by_or ? &exits->held : &exits->failed;
    for (;;) {
        int r = by_or ? parse_joined(parser, false, exits) : parse_operand(parser, exits);
        if (r < 0)
            return r;
        decided = *deciding |= decided;
        if (!scanner_take(&parser->scanner, by_or ? "||" : "&&"))
            return 0;
        buffer_add_text(&parser->text, by_or ? " || " : " && ");
        lead(parser->table, by_or ? exits->failed : exits->held, parser->table->count);
    }
}

int filter_parse(const char *text, const TraceFieldList *fields, Filter *filter, Error *error) {
    Parser parser = {.scanner = {text, text, .error = error}, .fields = fields, .table = &filter->table};
    Exits exits = {0};
    memset(filter, 0, sizeof(*filter));
    int r = parse_joined(&parser, true, &exits);
    if (r == 0 && scanner_peek(&parser.scanner))
        r = scanner_expected(&parser.scanner, "&& or ||");
    if (r == 0 && !buffer_text(&parser.text))
        r = -ENOMEM;
    if (r == 0 && !TEXT_COPY(filter->text, parser.text.data))
        r = scanner_fail(&parser.scanner, "a filter may have %d characters", FILTER_TEXT_MAX - 1);
    lead(parser.table, exits.held, FILTER_ACCEPT);
    lead(parser.table, exits.failed, FILTER_REJECT);
    buffer_clear(&parser.text);
    return r;
}
