#include "cli/member.h"
#include "cli/output.h"
#include "cli/verbs.h"

int verb_web(Client *client, const Options *options) {
    json_auto_t *reply = NULL;
    json_t *url;
    size_t index;
    (void)options;
    int r = client_call(client, "Link", json_object(), &reply);
    json_array_foreach(json_object_get(reply, "urls"), index, url)
        print_line(STYLE_PLAIN, "%s", string_or_empty(url));
    return r;
}
