/* A derived metric's expression, compiled. */
#pragma once

#include "common/string_list.h"
#include "expr/scanner.h"

#define FORMULA_NODE_LIMIT 256

typedef enum NodeKind {
    NODE_NUMBER,
    NODE_EVENT, /* the first operand is its place in `events` */
    NODE_SECONDS,
    NODE_CPUS,
    NODE_CORES,
    NODE_SOCKETS,
    NODE_ABS,
    NODE_ADD,
    NODE_SUBTRACT,
    NODE_MULTIPLY,
    NODE_DIVIDE,
    NODE_AT_MOST,
    NODE_AT_LEAST,
    NODE_LESS,
    NODE_GREATER,
    NODE_EQUAL,
    NODE_UNEQUAL,
    NODE_MIN,
    NODE_MAX,
    NODE_CHOOSE, /* the first operand if the second holds, or else the third */
    NODE_CHECK,  /* the first operand if the second holds; the third is a place in `reasons` */
} NodeKind;

typedef struct FormulaNode {
    double number;
    uint16_t kind, operands[3];
} FormulaNode;

typedef struct Formula {
    VECTOR(FormulaNode) nodes; /* each once, and after its operands */
    size_t root;
    StringList events, reasons;
} Formula;

typedef struct FormulaInputs {
    const double *events;
    double constants[NODE_SOCKETS + 1]; /* by kind */
} FormulaInputs;

/* Gives the node that a name stands for. The scanner is at the name, for a message. */
typedef int FormulaResolver(void *userdata, const char *name, Scanner *scanner);

/* These give a node's index, or a negative errno. They pass on an operand that is one. */
int formula_parse(Formula *formula, Scanner *scanner, FormulaResolver *resolve, void *userdata);
int formula_add_number(Formula *formula, double number);
int formula_add_event(Formula *formula, const char *name);
int formula_add_check(Formula *formula, int value, int condition, const char *reason);

/* How an operator, a function or a constant is written. */
const char *formula_spelling(NodeKind kind);

/* Fills `values` for every node. An undefined one is NaN. */
void formula_evaluate(const Formula *formula, const FormulaInputs *inputs, double *values);

/* Why the value of that evaluation is undefined, if a check says so; or NULL. */
const char *formula_objection(const Formula *formula, const double *values);

void formula_clear(Formula *formula);
