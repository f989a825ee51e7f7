#include "journal.h"

#include <sys/stat.h>
#include <sys/uio.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "common/log.h"
#include "common/text.h"

static struct iovec part_of(const char *text) {
    return (struct iovec){(void *)text, strlen(text)};
}

static void send_entry(int level, const char *const *fields, const char *line) {
    char priority[16], message[LOG_LINE_MAX + 16];
    TEXT_FORMAT(priority, "PRIORITY=%d", level);
    TEXT_FORMAT(message, "MESSAGE=%s", line);
    struct iovec parts[16] = {part_of(priority), part_of(message)};
    size_t count = 2;
    for (; fields && *fields && count < ELEMENTS(parts); fields++)
        parts[count++] = part_of(*fields);
    (void)sd_journal_sendv(parts, (int)count);
}

void journal_take_over_log(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[64];
    if (stream && fstat(STDERR_FILENO, &status) == 0 &&
        TEXT_FORMAT(own, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino) && streq(own, stream))
        log_set_sink(send_entry);
}
