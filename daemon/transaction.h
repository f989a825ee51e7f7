/* The one way in which the configuration changes: check the new, open what is new in it, write it down, and only then
 * swap. Until the swap nothing that runs is disturbed, and the swap cannot fail. */
#pragma once

#include "manager.h"

typedef struct Transaction {
    Manager *manager;
    Configuration next; /* begins as a copy of the present files and changes, for the caller to alter */

    bool reload;          /* read the files, the keys and the machine again, and accept no fault */
    const Edit *edit;     /* its section must be sound, and count */
    bool must_fit;        /* and must not make hardware groups take turns */
    bool lasts, saves;    /* it outlives the temporary changes; and a reboot */
    StringList *warnings; /* or NULL */

    Machine *machine;
    Secrets secrets;
    History history;
} Transaction;

int transaction_begin(Transaction *transaction, Manager *manager);
int transaction_run(Transaction *transaction, Error *error);
void transaction_clear(Transaction *transaction);

/* --listen, or else Listen=. */
int transaction_prepare_listeners(Manager *manager, const Settings *settings, Error *error);
