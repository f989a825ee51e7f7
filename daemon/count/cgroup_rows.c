#include "count/cgroup_rows.h"

#include <fnmatch.h>

#include "common/hash.h"
#include "common/text.h"

/* An id has the entry's index above these, so that rows are in the order of their keys. */
#define GENERATION_BITS 15
#define RETIRED_NAMES_LEAST 4096

typedef struct PathRow {
    Digest digest;
    uint64_t entry; /* + 1 */
} PathRow;

static int name_entry(CgroupRows *rows, size_t index, const char *path) {
    Totals *totals = rows->totals;
    CgroupEntry *entry = &rows->entries.items[index];
    int32_t id = (int32_t)((index + 1) << GENERATION_BITS | entry->generation++ % BIT(GENERATION_BITS));
    CLEANUP(freep) char *shown = strdup(path);
    if (!shown)
        return -ENOMEM;

    LOCKED(&totals->lock);
    for (size_t socket = 0, row = index * rows->sockets.count; socket < rows->sockets.count; socket++, row++) {
        RowKey key = {PLACE_HOST, id};
        key.place.socket = rows->sockets.items[socket];
        if (row == totals->keys.count && totals_append_row(totals, key) < 0)
            return -ENOMEM;
        totals->keys.items[row] = key;
    }
    RowName *name = dict_get(&totals->row_names, &(uint64_t){(uint64_t)id});
    if (!name)
        return -ENOMEM;
    SWAP(name->path, shown);
    name->is_retired = false;
    entry->id = id;
    return 0;
}

static int32_t add_entry(CgroupRows *rows, const char *path) {
    if (rows->free_count == 0) {
        if (rows->entries.count == FIXED_SLOT_COUNT + rows->max_cgroups ||
            !VECTOR_PUSH(rows->entries, (CgroupEntry){0}))
            return ENTRY_NO_ROOM;
        rows->free_count++;
    }
    while (rows->entries.items[rows->first_free].id != 0)
        rows->first_free++;
    if (name_entry(rows, rows->first_free, path) < 0)
        return ENTRY_NO_ROOM;
    rows->free_count--;
    return (int32_t)rows->first_free;
}

size_t cgroup_rows_socket(const CgroupRows *rows, int32_t socket) {
    size_t index = 0;
    while (index + 1 < rows->sockets.count && rows->sockets.items[index] != socket)
        index++;
    return index;
}

static int list_sockets(CgroupRows *rows, const Topology *topology) {
    CPU_MASK_FOREACH(cpu, &topology->online) {
        int32_t socket = topology->cpus.items[cpu].place.socket;
        if ((rows->sockets.count == 0 || rows->sockets.items[cgroup_rows_socket(rows, socket)] != socket) &&
            !VECTOR_PUSH(rows->sockets, socket))
            return -ENOMEM;
    }
    bool may_gain = sysconf(_SC_NPROCESSORS_CONF) > cpu_mask_count(&topology->online);
    return !may_gain || VECTOR_PUSH(rows->sockets, PLACE_NONE) ? 0 : -ENOMEM;
}

CgroupRows *cgroup_rows_new(const GroupPlan *plan, const Topology *topology) {
    CgroupRows *rows = malloc(sizeof(*rows));
    if (!rows)
        return NULL;
    *rows = (CgroupRows){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .totals = totals_new(plan),
                         .max_cgroups = plan->target.max_cgroups,
                         .by_path = DICT_OF(PathRow, entry)};
    int r = rows->totals ? list_sockets(rows, topology) : -ENOMEM;
    Target target = plan->target;
    for (char *rest = target.cgroups, *glob; r == 0 && (glob = strsep(&rest, " "));)
        r = string_list_add(&rows->globs, glob);
    if (r < 0 || add_entry(rows, "other") < 0 || add_entry(rows, "idle") < 0)
        return cgroup_rows_free(rows);
    rows->totals->row_limit = (FIXED_SLOT_COUNT + rows->max_cgroups) * rows->sockets.count;
    return rows;
}

CgroupRows *cgroup_rows_free(CgroupRows *rows) {
    if (rows) {
        totals_unref(rows->totals);
        string_list_clear(&rows->globs);
        VECTOR_CLEAR(rows->sockets);
        VECTOR_CLEAR(rows->entries);
        dict_clear(&rows->by_path);
        free(rows);
    }
    return NULL;
}

/* systemd's names are full of backslashes. */
static bool matches(const CgroupRows *rows, const char *path) {
    VECTOR_FOREACH(glob, rows->globs)
        if ((path[1] || streq(*glob, "/")) &&
            fnmatch(*glob, (*glob)[0] == '/' ? path : strrchr(path, '/') + 1, FNM_PATHNAME | FNM_NOESCAPE) == 0)
            return true;
    return false;
}

/* As the BPF program cuts it. */
static size_t kept_length(const char *path) {
    size_t length = 0;
    for (int level = 0; level < CGROUP_DEPTH_LIMIT && length < CGROUP_PATH_MAX - CGROUP_NAME_BYTES && path[length];
         level++)
        length += 1 + MIN(strcspn(path + length + 1, "/"), CGROUP_NAME_BYTES - 1);
    return length;
}

int32_t cgroup_rows_enter(CgroupRows *rows, const char *path, bool *ret_exact) {
    char match[CGROUP_PATH_MAX];
    TEXT_FORMAT(match, "%.*s", (int)kept_length(path), path);
    for (*ret_exact = true; match[0] != '/' || !matches(rows, match); *ret_exact = false) {
        char *slash = strrchr(match, '/');
        if (match[0] != '/' || !match[1])
            return ENTRY_OTHER;
        slash[slash == match] = '\0';
    }

    /* Names that differ only in what cannot be shown would be one series twice. */
    text_make_printable(match);
    Digest digest = digest_of_text(match, 0);
    PathRow *row = dict_find(&rows->by_path, &digest);
    bool has_room = rows->free_count > 0 || rows->entries.count < FIXED_SLOT_COUNT + rows->max_cgroups;
    if (!row && (!has_room || !(row = dict_get(&rows->by_path, &digest))))
        return ENTRY_NO_ROOM;
    if (row->entry == 0)
        row->entry = (uint64_t)add_entry(rows, match) + 1;
    return (int32_t)row->entry - 1;
}

void cgroup_rows_mark(const CgroupRows *rows, EventSet read) {
    for (size_t entry = 0; entry < rows->entries.count; entry++)
        for (size_t socket = 0; rows->entries.items[entry].id != 0 && socket < rows->sockets.count; socket++) {
            Cell *cells = cgroup_rows_cells(rows, (int32_t)entry, socket);
            for (size_t column = 0; column < rows->totals->column_count; column++) {
                cells[column].reads += read >> column & (rows->sockets.items[socket] != PLACE_NONE);
                cells[column].flags = read & BIT(column) ? CELL_LIVE : CELL_BLIND;
            }
        }
}

/* Its share of the summary goes to `other`, whose series stays as it is. False until an interval has taken all. */
static bool retire(CgroupRows *rows, size_t index) {
    Totals *totals = rows->totals;
    size_t first = index * rows->sockets.count, width = totals->column_count;
    LOCKED(&totals->lock);
    for (size_t row = first; row < first + rows->sockets.count; row++)
        for (size_t column = 0; column < width; column++)
            if (totals_cells(totals, row, PLANE_NOW)[column].enabled_ns !=
                totals_cells(totals, row, PLANE_INTERVAL)[column].enabled_ns)
                return false;

    for (size_t socket = 0; socket < rows->sockets.count; socket++) {
        Cell *origin = totals_cells(totals, ENTRY_OTHER * rows->sockets.count + socket, PLANE_RESET);
        for (size_t column = 0; column < width; column++) {
            Cell share = cell_since(&totals_cells(totals, first + socket, PLANE_INTERVAL)[column],
                                    &totals_cells(totals, first + socket, PLANE_RESET)[column], false);
            origin[column] = cell_since(&origin[column], &share, false);
        }
        memset(totals_cells(totals, first + socket, PLANE_NOW), 0, PLANE_COUNT * width * sizeof(Cell));
    }
    RowName *name = dict_find(&totals->row_names, &(uint64_t){(uint64_t)rows->entries.items[index].id});
    if (name)
        name->is_retired = true;
    rows->entries.items[index].id = 0;
    rows->free_count++;
    rows->first_free = MIN(rows->first_free, index);
    return true;
}

static bool keep_path(void *row, void *rows) {
    uint64_t entry = ((const PathRow *)row)->entry;
    return entry > 0 && ((const CgroupRows *)rows)->entries.items[entry - 1].id != 0;
}

static bool keep_name(void *row, void *userdata) {
    RowName *name = row;
    size_t *excess = userdata;
    if (!name->is_retired || *excess == 0)
        return true;
    free(name->path);
    --*excess;
    return false;
}

void cgroup_rows_expire(CgroupRows *rows, int64_t now_ns) {
    bool any = false;
    for (size_t index = FIXED_SLOT_COUNT; index < rows->entries.count; index++) {
        CgroupEntry *entry = &rows->entries.items[index];
        if (entry->id == 0 || entry->slots > 0 || entry->exists)
            entry->gone_at_ns = 0;
        else if (entry->gone_at_ns == 0)
            entry->gone_at_ns = now_ns;
        else if (now_ns - entry->gone_at_ns >= LINGER_NS && retire(rows, index)) {
            entry->gone_at_ns = 0;
            any = true;
        }
    }
    if (!any)
        return;
    dict_retain(&rows->by_path, keep_path, rows);

    Dict *names = &rows->totals->row_names;
    LOCKED(&rows->totals->lock);
    size_t excess = names->count - MIN(names->count, 3 * rows->max_cgroups + RETIRED_NAMES_LEAST);
    if (excess > 0)
        dict_retain(names, keep_name, &excess);
}
