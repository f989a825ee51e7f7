#include "cli/format.h"

#include "common/clock.h"
#include "common/text.h"

/* Keeps a cast to an integer defined, whatever the reply held. */
static int64_t truncated(double value) {
    return value > 0 ? (int64_t)MIN(value, 1e18) : 0;
}

Label format_plain(const json_t *number) {
    Label label = {0};
    if (json_is_integer(number))
        TEXT_FORMAT(label.text, "%" JSON_INTEGER_FORMAT, json_integer_value(number));
    else if (json_is_real(number))
        TEXT_FORMAT(label.text, "%.15g", json_real_value(number));
    return label;
}

static Label with_separators(const char *number) {
    Label label = {0};
    size_t size = 0, sign = number[0] == '-', end = sign + strspn(number + sign, "0123456789");
    for (size_t i = 0; number[i] && size + 2 < sizeof(label.text); i++) {
        if (i > sign && i < end && (end - i) % 3 == 0)
            label.text[size++] = ',';
        label.text[size++] = number[i];
    }
    return label;
}

Label format_decimal(double value, int decimals) {
    Label label;
    TEXT_FORMAT(label.text, "%.*f", decimals, value);
    return with_separators(label.text);
}

Label format_count(const json_t *count) {
    return json_is_real(count) ? format_decimal(json_real_value(count), 0) : with_separators(format_plain(count).text);
}

Label format_metric(double value) {
    return format_decimal(value, value >= 1000 || value <= -1000 ? 0 : 3);
}

Label format_percent(double ratio) {
    Label label;
    TEXT_FORMAT(label.text, "%.2f%%", (double)truncated(ratio * 1e4 + 1e-6) / 100);
    return label;
}

Label format_duration(double seconds) {
    Label label;
    long long whole = truncated(seconds), minutes = whole / 60, hours = minutes / 60;
    if (seconds < 1)
        TEXT_FORMAT(label.text, "%.4gms", seconds * 1000);
    else if (minutes == 0)
        TEXT_FORMAT(label.text, "%.4gs", seconds);
    else if (hours == 0)
        TEXT_FORMAT(label.text, "%lldmin %llds", minutes, whole % 60);
    else if (hours < 24)
        TEXT_FORMAT(label.text, "%lldh %lldmin", hours, minutes % 60);
    else
        TEXT_FORMAT(label.text, "%lldd %lldh", hours / 24, hours % 24);
    return label;
}

Label format_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < ELEMENTS(units); unit++)
        bytes /= 1024;
    Label label;
    TEXT_FORMAT(label.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return label;
}

Label format_time(double unix_seconds, bool with_date) {
    Label label = {0};
    int64_t milliseconds = truncated(unix_seconds * 1000 + 0.5);
    time_t whole = milliseconds / 1000;
    struct tm local;
    char text[64];
    if (localtime_r(&whole, &local) && strftime(text, sizeof(text), with_date ? "%F %T" : "%T", &local) > 0)
        TEXT_FORMAT(label.text, "%s.%03d", text, (int)(milliseconds % 1000));
    return label;
}
