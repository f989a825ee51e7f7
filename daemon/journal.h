#pragma once

/* Logs natively, with fields, if standard error is the journal's stream. */
void journal_take_over_log(void);
