#include "export/pgo.h"

#include <inttypes.h>

#include "common/text.h"
#include "export/branch_report.h"
#include "export/places.h"

#define PAGE_BYTES 4096

/* Addresses are the file's own. */
typedef struct Pair {
    uint64_t first, second;
    uint64_t count, mispredicted;
} Pair;

typedef struct Profile {
    Image *binary;
    bool *is_own; /* for each site */
    Dict runs, branches;
} Profile;

static void profile_clear(Profile *profile) {
    free(profile->is_own);
    dict_clear(&profile->runs);
    dict_clear(&profile->branches);
}

static bool is_wanted(const Query *query, Image *image) {
    BuildId id = image_build_id(image);
    /* An old recording pads a short id with zeros. */
    BuildIdText hex = build_id_format(&id);
    size_t length = strlen(query->build_id);
    bool has_id =
        strncasecmp(hex.text, query->build_id, length) == 0 && !hex.text[length + strspn(hex.text + length, "0")];
    return image->key.kind == IMAGE_FILE && (length == 0 || has_id) &&
           (!query->path[0] || streq(query->path, strchr(query->path, '/') ? image->shown_path : image->name));
}

static bool same_build(Image *a, Image *b) {
    BuildId left = image_build_id(a), right = image_build_id(b);
    return left.size > 0 || right.size > 0 ? build_id_equal(&left, &right)
                                           : a->key.inode == b->key.inode && stamp_equal(a->stamp, b->stamp);
}

static int choose_binary(const Inquiry *inquiry, const Extract *extract, Profile *profile) {
    const Query *query = inquiry->query;
    const char *asked = query->path[0] ? query->path : query->build_id;
    bool is_there = false;
    for (size_t i = 0; i < extract->sites.count; i++) {
        const Site *site = extract_site(extract, i);
        uint64_t address;
        if (!is_wanted(query, site->image))
            continue;
        is_there = true;
        profile->is_own[i] = resolver_address(site->image, site_offset(site), &address);
        if (profile->is_own[i] && profile->binary && !same_build(profile->binary, site->image)) {
            BuildId one = image_build_id(profile->binary), other = image_build_id(site->image);
            return FAIL(inquiry->error, -EINVAL,
                        "several builds of %.200s ran in this window; choose by build_id, such as %s or %s", asked,
                        build_id_format(&one).text, build_id_format(&other).text);
        }
        profile->binary = profile->is_own[i] ? site->image : profile->binary;
    }
    if (profile->binary)
        return 0;
    return FAIL(inquiry->error, -ENOENT,
                is_there ? "the addresses in %.200s need the file itself, and none with its build id was found"
                         : "there are no branch records in %.200s in this window",
                asked);
}

static int add_pair(Dict *pairs, const Extract *extract, uint64_t first, uint64_t second, const BranchRow *row) {
    const Site *one = extract_site(extract, first), *other = extract_site(extract, second);
    Pair pair = {.count = row->count, .mispredicted = row->mispredicted};
    resolver_address(one->image, site_offset(one), &pair.first);
    resolver_address(other->image, site_offset(other), &pair.second);
    return ledger_add(pairs, &pair.first);
}

static int add_up(const Extract *extract, Profile *profile) {
    int r = 0;
    DICT_FOREACH(BranchRow, row, extract->rows) {
        BranchDetail detail = {.word = who_detail(row->who)};
        if (r < 0 || detail.is_frame || !profile->is_own[row->from])
            continue;
        if (detail.run == RUN_STRAIGHT && profile->is_own[row->start])
            r = add_pair(&profile->runs, extract, row->start, row->from, row);
        if (r == 0 && profile->is_own[row->to])
            r = add_pair(&profile->branches, extract, row->from, row->to, row);
    }
    return r;
}

/* Each tool counts addresses from another base, and makes an empty profile of wrong ones. */
static uint64_t base_for(PgoFormat format, const ElfFacts *facts) {
    for (size_t i = 0; format == PGO_LLVM_PROFGEN && i < facts->segment_count; i++)
        if (facts->segments[i].executable)
            return facts->segments[i].address / PAGE_BYTES * PAGE_BYTES;
    return format == PGO_AUTOFDO ? facts->segments[0].address : 0;
}

static void write_profile(const Profile *profile, PgoFormat format, Buffer *out) {
    uint64_t base = base_for(format, profile->binary->facts);
    if (format != PGO_BOLT)
        buffer_addf(out, "%zu\n", profile->runs.count);
    DICT_FOREACH(Pair, run, profile->runs)
        buffer_addf(out,
                    format == PGO_BOLT ? "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n"
                                       : "%" PRIx64 "-%" PRIx64 ":%" PRIu64 "\n",
                    run->first - base, run->second - base, run->count);

    if (format != PGO_BOLT) /* AutoFDO has a list of single addresses in between, which the runs make needless */
        buffer_addf(out, "%s%zu\n", format == PGO_AUTOFDO ? "0\n" : "", profile->branches.count);
    DICT_FOREACH(Pair, branch, profile->branches)
        if (format == PGO_BOLT)
            buffer_addf(out, "B %" PRIx64 " %" PRIx64 " %" PRIu64 " %" PRIu64 "\n", branch->first, branch->second,
                        branch->count, branch->mispredicted);
        else
            buffer_addf(out, "%" PRIx64 "->%" PRIx64 ":%" PRIu64 "\n", branch->first - base, branch->second - base,
                        branch->count);
}

int analyse_pgo(const Inquiry *inquiry) {
    const Query *query = inquiry->query;
    CLEANUP(extract_clear) Extract extract = {0};
    CLEANUP(profile_clear) Profile profile = {.runs = DICT_OF(Pair, count), .branches = DICT_OF(Pair, count)};
    if (!query->path[0] && !query->build_id[0])
        return FAIL(inquiry->error, -EINVAL, "name the binary, by path or build_id");
    int r = inquiry_extract(inquiry, query->range, LEDGER_BRANCHES, &extract);
    if (r == 0)
        r = (profile.is_own = calloc(extract.sites.count + 1, sizeof(bool)))
                ? choose_binary(inquiry, &extract, &profile)
                : -ENOMEM;
    if (r < 0 || (r = add_up(&extract, &profile)) < 0)
        return r;
    if (profile.runs.count == 0)
        return FAIL(inquiry->error, -ENOENT,
                    "a compiler's profile needs a record of every taken branch, as Branches=any gives");

    Answer *answer = inquiry->answer;
    BuildId id = image_build_id(profile.binary);
    rows_sort_by(&profile.runs, offsetof(Pair, count));
    rows_sort_by(&profile.branches, offsetof(Pair, count));
    write_profile(&profile, query->pgo_format, &answer->body);
    answer->kind = ANSWER_TEXT;
    answer->about = branches_about(inquiry, &extract);
    json_put(&answer->about, "build_id", json_string(build_id_format(&id).text));
    return answer->about ? buffer_status(&answer->body) : -ENOMEM;
}
