/* The input is the words that decide a layout, and then records: a byte each for type, flags and words, and those. */
#include "fuzzing.h"

typedef struct Layout {
    uint32_t sample_type, branch_sample_type;
    uint8_t read_format, registers, sample_id_all, thins;
} Layout;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Layout layout;
    if (size < sizeof(layout))
        return 0;
    memcpy(&layout, data, sizeof(layout));
    struct perf_event_attr attr = {
        .sample_period = 1,
        .sample_type = layout.sample_type,
        .branch_sample_type = layout.branch_sample_type,
        .read_format = layout.read_format,
        .sample_regs_user = layout.registers,
        .sample_regs_intr = layout.registers,
        .sample_id_all = layout.sample_id_all & 1,
    };
    CLEANUP(archive_freep) Archive *archive = archive_new(&no_sources, 0);
    Track *track = track_new("", "event", &attr);
    Stream *stream = stream_new(&attr, track);

    for (size_t at = sizeof(layout), bytes; at + 3 <= size && at + 3 + (bytes = data[at + 2] * (size_t)8) <= size;
         at += 3 + bytes) {
        /* Exactly its size, so that a read past its end is caught. */
        CLEANUP(freep) Entry *entry = malloc(sizeof(Entry) + bytes);
        *entry = (Entry){.stream = stream,
                         .record = {data[at] % 24, (uint16_t)((data[at + 1] & 7) | (data[at + 1] & 0xe0) << 8),
                                    (uint16_t)(bytes + sizeof(Record))}};
        memcpy(entry + 1, data + at + 3, bytes);
        entry->time = record_time(stream, &entry->record) + record_event_id(stream, &entry->record);
        (void)decoder_take(&archive->decoder, entry);
    }
    archive->max_bytes = layout.thins & 1 ? 4096 : ARCHIVE_BYTES_MAX;
    archive_settle(archive);
    run_every_analysis(archive);
    stream_unref(stream);
    track_unref(track);
    return 0;
}
