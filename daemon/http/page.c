#include "http/page.h"

#include "common/embed.h"
#include "embedded_page.h"

#define HTML "text/html; charset=utf-8"
#define CSS "text/css; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"
#define SVG "image/svg+xml"
#define POLICY                                                                                                       \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " \
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

EMBED(page_index_html, "web/index.html");
EMBED(page_style_css, "web/style.css");
EMBED(page_icon_svg, "web/icon.svg");
EMBED(page_main_js, "web/main.js");
EMBED(page_api_js, "web/api.js");
EMBED(page_state_js, "web/state.js");
EMBED(page_dom_js, "web/dom.js");
EMBED(page_format_js, "web/format.js");
EMBED(page_chart_js, "web/chart.js");
EMBED(page_feed_js, "web/feed.js");
EMBED(page_overview_js, "web/overview.js");
EMBED(page_heatmap_js, "web/heatmap.js");
EMBED(page_units_js, "web/units.js");
EMBED(page_profile_js, "web/profile.js");
EMBED(page_stacks_js, "web/stacks.js");
EMBED(page_flame_js, "web/flame.js");
EMBED(page_branches_js, "web/branches.js");
EMBED(page_memory_js, "web/memory.js");
EMBED(page_status_js, "web/status.js");
EMBED_BUILT(page_libraries_js, "web/libraries.js");
EMBED_BUILT(page_libraries_css, "web/libraries.css");

struct PageFile {
    const char *path, *type, *text;
};

static const PageFile files[] = {
    {"/", HTML, page_index_html},
    {"/style.css", CSS, page_style_css},
    {"/icon.svg", SVG, page_icon_svg},
    {"/main.js", SCRIPT, page_main_js},
    {"/api.js", SCRIPT, page_api_js},
    {"/state.js", SCRIPT, page_state_js},
    {"/dom.js", SCRIPT, page_dom_js},
    {"/format.js", SCRIPT, page_format_js},
    {"/chart.js", SCRIPT, page_chart_js},
    {"/feed.js", SCRIPT, page_feed_js},
    {"/overview.js", SCRIPT, page_overview_js},
    {"/heatmap.js", SCRIPT, page_heatmap_js},
    {"/units.js", SCRIPT, page_units_js},
    {"/profile.js", SCRIPT, page_profile_js},
    {"/stacks.js", SCRIPT, page_stacks_js},
    {"/flame.js", SCRIPT, page_flame_js},
    {"/branches.js", SCRIPT, page_branches_js},
    {"/memory.js", SCRIPT, page_memory_js},
    {"/status.js", SCRIPT, page_status_js},
    {"/libraries.js", SCRIPT, page_libraries_js},
    {"/libraries.css", CSS, page_libraries_css},
};

static const PageFile excuse = {
    "/", CONTENT_TEXT,
    "This perfstatd was built without the libraries of its web page. Build it where npm can "
    "fetch them, or from the release tarball.\n/metrics and /v1/status work all the same.\n"};

const PageFile *page_find(const char *path) {
    for (const PageFile *file = files; file < files + ELEMENTS(files); file++)
        if (streq(file->path, path))
            return file == files && !page_libraries_js[0] ? &excuse : file;
    return NULL;
}

enum MHD_Result page_serve(const PageFile *file, struct MHD_Connection *connection) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(file->text), (void *)file->text, MHD_RESPMEM_PERSISTENT);
    response = response_with(response, MHD_HTTP_HEADER_CONTENT_TYPE, file->type);
    response = response_with(response, "Content-Security-Policy", POLICY);
    response = response_with(response, "X-Content-Type-Options", "nosniff");
    response = response_with(response, "Referrer-Policy", "no-referrer");
    return reply(connection, MHD_HTTP_OK, response_with(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache"));
}
