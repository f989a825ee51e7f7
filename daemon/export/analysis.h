/* The table of reports on samples. They need an archive and nothing else, so perfstatctl runs them on a recording. */
#pragma once

#include "common/json.h"
#include "export/query.h"
#include "store/extract.h"

typedef enum AnswerKind {
    ANSWER_JSON,
    ANSWER_TEXT,
    ANSWER_BYTES,
} AnswerKind;

typedef struct Answer {
    AnswerKind kind;
    Buffer body;
    json_t *about; /* the window and the losses, for a body that has no place for them */
} Answer;

typedef struct Inquiry {
    Archive *archive;
    const Host *host;
    const Query *query;
    Answer *answer;
    Error *error;
} Inquiry;

typedef struct Analysis {
    const char *name;
    int (*run)(const Inquiry *inquiry);
    unsigned parameters;
    unsigned ledgers; /* a bit for each that it reads */
} Analysis;

const Analysis *analysis_at(size_t index);
const Analysis *analysis_find(const char *name);
Omissions analysis_omissions(const Analysis *analysis, const Query *query);
int analysis_run(const Analysis *analysis, const Inquiry *inquiry);
void answer_clear(Answer *answer);

/* For the analyses themselves. */

/* The named rows of the query's selection. */
int inquiry_extract(const Inquiry *inquiry, Range range, Ledger ledger, Extract *extract);

/* -ENOENT if the selection names a sampler or an event that has never been there. */
int inquiry_check_names(const Inquiry *inquiry);

/* The start of every document: the machine, the window, the track, and its losses. */
json_t *inquiry_about(const Inquiry *inquiry, const Extract *extract);

/* Takes the document. */
int inquiry_answer(const Inquiry *inquiry, json_t *document);

/* -EMSGSIZE once the body has outgrown what the daemon may hold. */
int inquiry_check_size(const Inquiry *inquiry, size_t size);

/* Both have four decimals, and give 0 for a division by 0. */
json_t *json_quotient(double dividend, double divisor);
json_t *json_percent(double part, double whole);
