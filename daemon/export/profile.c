#include "export/profile.h"

#include "export/folded.h"
#include "export/pprof.h"
#include "export/stacks_about.h"

int analyse_profile(const Inquiry *inquiry) {
    CLEANUP(extract_clear) Extract extract = {0};
    Answer *answer = inquiry->answer;
    int r = inquiry_extract(inquiry, inquiry->query->range, LEDGER_STACKS, &extract);
    if (r < 0)
        return r;
    answer->kind = inquiry->query->as_pprof ? ANSWER_BYTES : ANSWER_TEXT;
    answer->about = stacks_about(inquiry, &extract);
    if (!answer->about)
        return -ENOMEM;
    return inquiry->query->as_pprof ? pprof_write(inquiry, &extract) : folded_write(inquiry, &extract);
}
