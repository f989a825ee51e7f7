/* What --check prints. */
#pragma once

#include "common/json.h"
#include "plan/plan.h"

json_t *plan_report(const Plan *plan, RollUp by, const Machine *machine, const Host *host);

/* The same for people, from that document. */
void plan_report_text(json_t *report, Buffer *out);
