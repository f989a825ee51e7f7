#include "expr/formula.h"

#include <ctype.h>
#include <math.h>

#include "common/text.h"

#define NAME_BYTES 256

typedef struct Parser {
    Formula *formula;
    Scanner *scanner;
    FormulaResolver *resolve;
    void *userdata;
} Parser;

const char *formula_spelling(NodeKind kind) {
    static const char *const spellings[] = {
        [NODE_SECONDS] = "seconds", [NODE_CPUS] = "cpus",  [NODE_CORES] = "cores", [NODE_SOCKETS] = "sockets",
        [NODE_ABS] = "abs",         [NODE_ADD] = "+",      [NODE_SUBTRACT] = "-",  [NODE_MULTIPLY] = "*",
        [NODE_DIVIDE] = "/",        [NODE_AT_MOST] = "<=", [NODE_AT_LEAST] = ">=", [NODE_LESS] = "<",
        [NODE_GREATER] = ">",       [NODE_EQUAL] = "==",   [NODE_UNEQUAL] = "!=",  [NODE_MIN] = "min",
        [NODE_MAX] = "max",
    };
    return spellings[kind];
}

static int add_node(Formula *formula, FormulaNode node) {
    VECTOR_FOREACH(known, formula->nodes)
        if (known->kind == node.kind && known->number == node.number &&
            memcmp(known->operands, node.operands, sizeof(node.operands)) == 0)
            return (int)(known - formula->nodes.items);
    if (formula->nodes.count == FORMULA_NODE_LIMIT)
        return -E2BIG;
    return VECTOR_PUSH(formula->nodes, node) ? (int)formula->nodes.count - 1 : -ENOMEM;
}

static int combine(Formula *formula, NodeKind kind, int first, int second, int third) {
    int worst = MIN(first, MIN(second, third));
    return worst < 0 ? worst
                     : add_node(formula, (FormulaNode){0, kind, {(uint16_t)first, (uint16_t)second, (uint16_t)third}});
}

static int place_of(StringList *texts, const char *text) {
    VECTOR_FOREACH(known, *texts)
        if (streq(*known, text))
            return (int)(known - texts->items);
    return string_list_add(texts, text) < 0 ? -ENOMEM : (int)texts->count - 1;
}

int formula_add_number(Formula *formula, double number) {
    return add_node(formula, (FormulaNode){.number = number, .kind = NODE_NUMBER});
}

int formula_add_event(Formula *formula, const char *name) {
    return combine(formula, NODE_EVENT, place_of(&formula->events, name), 0, 0);
}

int formula_add_check(Formula *formula, int value, int condition, const char *reason) {
    return combine(formula, NODE_CHECK, value, condition, place_of(&formula->reasons, reason));
}

static bool take_keyword(Scanner *scanner, const char *keyword) {
    const char *rest = scanner_peek(scanner) ? text_after(scanner->at, keyword) : NULL;
    return rest && !isalnum((unsigned char)*rest) && *rest != '_' && scanner_take(scanner, keyword);
}

static int parse_choice(const Parser *parser);

static int parse_call(const Parser *parser, NodeKind kind) {
    Scanner *scanner = parser->scanner;
    int node = parse_choice(parser);
    if (kind == NODE_ABS)
        node = combine(parser->formula, kind, node, node, 0);
    else if (node >= 0 && scanner_peek(scanner) != ',')
        return scanner_expected(scanner, "a comma");
    while (kind != NODE_ABS && node >= 0 && scanner_take(scanner, ","))
        node = combine(parser->formula, kind, node, parse_choice(parser), 0);
    return node < 0 || scanner_take(scanner, ")") ? node : scanner_expected(scanner, ")");
}

static int parse_name(const Parser *parser) {
    Scanner *scanner = parser->scanner, start = *scanner;
    char name[NAME_BYTES];
    int r = scanner_word(scanner, "_-.:", "a number, a name or (", name, sizeof(name));
    if (r < 0)
        return r;
    for (NodeKind kind = NODE_SECONDS; kind <= NODE_MAX && isalpha((unsigned char)*start.at); kind++)
        if (streq(name, formula_spelling(kind)))
            return kind <= NODE_SOCKETS         ? combine(parser->formula, kind, 0, 0, 0)
                   : scanner_take(scanner, "(") ? parse_call(parser, kind)
                                                : scanner_expected(scanner, "(");
    return parser->resolve(parser->userdata, name, &start);
}

static int parse_operand(const Parser *parser) {
    Scanner *scanner = parser->scanner;
    char first = scanner_peek(scanner), *end;
    if (isdigit((unsigned char)first) || first == '.') {
        double number = strtod(scanner->at, &end);
        if (end == scanner->at || !isfinite(number))
            return scanner_fail(scanner, "this is no number, or too large a one");
        scanner->at = end;
        return formula_add_number(parser->formula, number);
    }
    if (scanner_take(scanner, "(")) {
        int node = parse_choice(parser);
        return node < 0 || scanner_take(scanner, ")") ? node : scanner_expected(scanner, "an operator or )");
    }
    if (!scanner_take(scanner, "-"))
        return parse_name(parser);
    int node = scanner_descend(scanner) < 0 ? -EINVAL : parse_operand(parser);
    scanner->depth--;
    return combine(parser->formula, NODE_SUBTRACT, formula_add_number(parser->formula, 0), node, 0);
}

static int parse_level(const Parser *parser, size_t level) {
    static const NodeKind ranges[][2] = {
        {NODE_AT_MOST, NODE_UNEQUAL}, {NODE_ADD, NODE_SUBTRACT}, {NODE_MULTIPLY, NODE_DIVIDE}};
    if (level == ELEMENTS(ranges))
        return parse_operand(parser);
    int node = parse_level(parser, level + 1);
    for (NodeKind kind = ranges[level][0]; node >= 0 && kind <= ranges[level][1];)
        if (scanner_take(parser->scanner, formula_spelling(kind))) {
            node = combine(parser->formula, kind, node, parse_level(parser, level + 1), 0);
            kind = ranges[level][0];
        } else
            kind++;
    return node;
}

static int parse_choice(const Parser *parser) {
    Scanner *scanner = parser->scanner;
    int node = scanner_descend(scanner) < 0 ? -EINVAL : parse_level(parser, 0);
    if (node >= 0 && take_keyword(scanner, "if")) {
        int condition = parse_level(parser, 0);
        int other = condition < 0                   ? condition
                    : take_keyword(scanner, "else") ? parse_choice(parser)
                                                    : scanner_expected(scanner, "else");
        node = combine(parser->formula, NODE_CHOOSE, node, condition, other);
    }
    scanner->depth--;
    return node;
}

int formula_parse(Formula *formula, Scanner *scanner, FormulaResolver *resolve, void *userdata) {
    int node = parse_choice(&(Parser){formula, scanner, resolve, userdata});
    if (node == -E2BIG)
        return scanner_fail(scanner, "a metric may have %d parts, with those that it uses", FORMULA_NODE_LIMIT);
    return node >= 0 && scanner_peek(scanner) ? scanner_expected(scanner, "an operator") : node;
}

static double apply(NodeKind kind, double a, double b) {
    switch (kind) {
    case NODE_ABS:
        return fabs(a);
    case NODE_ADD:
        return a + b;
    case NODE_SUBTRACT:
        return a - b;
    case NODE_MULTIPLY:
        return a * b;
    case NODE_DIVIDE:
        return b != 0 ? a / b : NAN;
    case NODE_AT_MOST:
        return a <= b;
    case NODE_AT_LEAST:
        return a >= b;
    case NODE_LESS:
        return a < b;
    case NODE_GREATER:
        return a > b;
    case NODE_EQUAL:
        return a == b;
    case NODE_UNEQUAL:
        return a != b;
    case NODE_MIN:
        return MIN(a, b);
    case NODE_MAX:
        return MAX(a, b);
    default:
        return b != 0 ? a : NAN;
    }
}

static double value_of(const FormulaNode *node, const FormulaInputs *inputs, const double *values) {
    const uint16_t *operands = node->operands;
    if (node->kind <= NODE_SOCKETS)
        return node->kind == NODE_NUMBER  ? node->number
               : node->kind == NODE_EVENT ? inputs->events[operands[0]]
                                          : inputs->constants[node->kind];
    double a = values[operands[0]], b = values[operands[1]];
    if (node->kind == NODE_CHOOSE)
        return isnan(b) ? NAN : b != 0 ? a : values[operands[2]];
    return isunordered(a, b) ? NAN : apply(node->kind, a, b);
}

void formula_evaluate(const Formula *formula, const FormulaInputs *inputs, double *values) {
    for (size_t i = 0; i < formula->nodes.count; i++) {
        double value = value_of(&formula->nodes.items[i], inputs, values);
        values[i] = isfinite(value) ? value : NAN;
    }
}

const char *formula_objection(const Formula *formula, const double *values) {
    VECTOR_FOREACH(node, formula->nodes)
        if (isnan(values[formula->root]) && node->kind == NODE_CHECK && values[node->operands[1]] == 0)
            return formula->reasons.items[node->operands[2]];
    return NULL;
}

void formula_clear(Formula *formula) {
    VECTOR_CLEAR(formula->nodes);
    string_list_clear(&formula->events);
    string_list_clear(&formula->reasons);
}
