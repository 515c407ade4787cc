/* The profile as JSON, alone or inside the page. Users store it: doc/profile.md has the format. */
#include "profile/page.h"
#include "profile/report.h"
#include <inttypes.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };

/* The length of the character at `text`, or 0 if it is not valid UTF-8. */
static size_t character_bytes(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return 1;
    size_t bytes = *text >= 0xf8   ? 0
                   : *text >= 0xf0 ? 4
                   : *text >= 0xe0 ? 3
                   : *text >= 0xc0 ? 2
                                   : 0;
    uint32_t code = *text & 0x7f >> bytes;
    for (size_t i = 1; i < bytes; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code >= least[bytes] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? bytes : 0;
}

/* With '<' escaped too, no text can end the page's script element. */
static void put_string(FILE *file, const char *string)
{
    fputc('"', file);
    for (const unsigned char *text = (const unsigned char *)string; *text;) {
        size_t bytes = character_bytes(text);
        if (!bytes || *text < ' ' || strchr("\"\\<>&\x7f", *text))
            fprintf(file, "\\u%04x", bytes ? *text : 0xfffd);
        else
            fwrite(text, 1, bytes, file);
        text += bytes ? bytes : 1;
    }
    fputc('"', file);
}

static void put_amount(FILE *file, struct mep_amount amount)
{
    fprintf(file, "\"calls\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"seconds\":%.9f", amount.calls,
            amount.bytes, mep_seconds(amount.ns));
}

/* Begins an object in a list. `separator` starts empty. */
static void put_item(FILE *file, const char **separator)
{
    fprintf(file, "%s{", *separator);
    *separator = ",";
}

static void put_size(FILE *file, const char **separator, unsigned size, struct mep_amount amount)
{
    put_item(file, separator);
    fprintf(file, "\"min_bytes\":%" PRIu64 ",\"max_bytes\":%" PRIu64 ",", mep_size_least(size),
            mep_size_most(size));
    put_amount(file, amount);
    fputc('}', file);
}

static void begin_function(FILE *file, const char **separator, const char *name,
                           struct mep_amount amount)
{
    put_item(file, separator);
    fprintf(file, "\"name\":\"%s\",", name);
    put_amount(file, amount);
}

static void put_job_functions(FILE *file, const struct mep_report *report)
{
    const char *separator = "\n";
    fputs("\"functions\":[", file);
    for (uint32_t i = 0; i < report->function_count; i++, separator = ",\n") {
        const struct mep_function *function = &report->functions[i];
        const char *inner = "";
        begin_function(file, &separator, function->name, function->amount);
        fprintf(file,
                ",\"rank_count\":%u,\"min_seconds\":%.9f,\"max_seconds\":%.9f,\"slowest_rank\":%u,"
                "\"sizes\":[",
                function->rank_count, mep_seconds(function->least_ns),
                mep_seconds(function->most_ns), function->slowest_rank);
        for (unsigned size = 0; size < MEP_SIZE_CLASSES; size++) {
            if (function->sizes[size].calls)
                put_size(file, &inner, size, function->sizes[size]);
        }
        fputs("]}", file);
    }
    fputs("],\n", file);
}

static void put_text_field(FILE *file, const char *name, const char *text)
{
    fprintf(file, ",\"%s\":", name);
    put_string(file, text ? text : "");
}

static void put_sites(FILE *file, const struct mep_report *report)
{
    const char *separator = "\n";
    fputs("\"sites\":[", file);
    for (size_t i = 0; i < report->site_count; i++, separator = ",\n") {
        const struct mep_call_site *site = &report->sites[i];
        begin_function(file, &separator, site->name, site->amount);
        put_text_field(file, "caller", site->place->function);
        put_text_field(file, "file", site->place->file);
        put_text_field(file, "object", site->place->object);
        fprintf(file,
                ",\"line\":%u,\"address\":%u,\"rank_count\":%u,\"max_seconds\":%.9f,"
                "\"slowest_rank\":%u}",
                site->place->line, site->place->address, site->rank_count,
                mep_seconds(site->most_ns), site->slowest_rank);
    }
    fputs("],\n", file);
}

static void put_functions(FILE *file, const struct mep_report *report,
                          const struct mep_record *record, bool in_full)
{
    const char *separator = "";
    struct mep_rows sizes = mep_record_rows(record, MEP_BY_SIZE);
    fputs(",\n \"functions\":[", file);
    for (struct mep_rows r = mep_record_rows(record, MEP_BY_FUNCTION); r.row < r.end; r.row++) {
        begin_function(file, &separator, report->function_names[r.row->key], r.row->amount);
        if (in_full) {
            const char *inner = "";
            fputs(",\"sizes\":[", file);
            for (; sizes.row < sizes.end && sizes.row->key == r.row->key; sizes.row++)
                put_size(file, &inner, sizes.row->second, sizes.row->amount);
            fputc(']', file);
        }
        fputc('}', file);
    }
    fputc(']', file);
}

static void put_threads(FILE *file, const struct mep_report *report,
                        const struct mep_record *record, bool in_full)
{
    const char *separator = "";
    struct mep_rows calls = mep_record_rows(record, MEP_BY_THREAD_FUNCTION);
    fputs(",\n \"threads\":[", file);
    for (struct mep_rows r = mep_record_rows(record, MEP_BY_THREAD); r.row < r.end; r.row++) {
        put_item(file, &separator);
        fprintf(file, "\"thread\":%u,\"thread_count\":%u,", r.row->key, r.row->second);
        put_amount(file, r.row->amount);
        if (in_full) {
            const char *inner = "";
            fputs(",\"functions\":[", file);
            for (; calls.row < calls.end && calls.row->key == r.row->key; calls.row++) {
                begin_function(file, &inner, report->function_names[calls.row->second],
                               calls.row->amount);
                fputc('}', file);
            }
            fputc(']', file);
        }
        fputc('}', file);
    }
    fputc(']', file);
}

static void put_endpoints(FILE *file, const struct mep_record *record)
{
    const char *separator = "";
    fputs(",\n \"endpoints\":[", file);
    for (struct mep_rows r = mep_record_rows(record, MEP_BY_ENDPOINT); r.row < r.end; r.row++) {
        put_item(file, &separator);
        fprintf(file, "\"endpoint\":%u,\"thread_count\":%u,", r.row->key, r.row->second);
        put_amount(file, r.row->amount);
        fputc('}', file);
    }
    fputc(']', file);
}

static void put_peers(FILE *file, const struct mep_record *record)
{
    const char *separator = "";
    fputs(",\n \"peers\":[", file);
    for (struct mep_rows r = mep_record_rows(record, MEP_BY_PEER); r.row < r.end; r.row++) {
        fprintf(file, "%s[%u,%u,%" PRIu64 ",%" PRIu64 "]", separator, r.row->key, r.row->second,
                r.row->amount.calls, r.row->amount.bytes);
        separator = ",";
    }
    fputc(']', file);
}

static void put_rank(FILE *file, const struct mep_report *report, uint32_t rank, bool in_full)
{
    const struct mep_record *record = report->ranks[rank];
    fprintf(file, "%s\n{\"rank\":%u,\"host\":", rank ? "," : "", rank);
    put_string(file, record->host);
    fprintf(file,
            ",\"wall_seconds\":%.9f,\"user_seconds\":%.6f,\"system_seconds\":%.6f,"
            "\"peak_memory_bytes\":%" PRIu64 ",\"mpi_share\":%.6f,",
            mep_seconds(record->wall_ns), mep_seconds(record->user_ns),
            mep_seconds(record->system_ns), record->peak_memory_bytes,
            mep_share(mep_record_busiest_ns(record), record->wall_ns));
    put_amount(file, mep_record_sum(record, MEP_BY_FUNCTION));
    put_functions(file, report, record, in_full);
    put_threads(file, report, record, in_full);
    put_endpoints(file, record);
    put_peers(file, record);
    fputc('}', file);
}

static void put_report(FILE *file, const struct mep_report *report, bool in_full)
{
    fprintf(file, "{\"format\":\"mep-profile\",\"version\":%d,\"library\":", FORMAT_VERSION);
    put_string(file, report->library);
    fputs(",\n\"command\":[", file);
    for (const char *const *word = report->command; *word; word++) {
        put_string(file, *word);
        fputs(word[1] ? "," : "", file);
    }
    fprintf(file,
            "],\n\"started\":\"%s\",\"rank_count\":%u,\"host_count\":%u,\"wall_seconds\":%.9f,"
            "\"mpi_share\":%.6f,",
            report->started_text, report->rank_count, report->host_count,
            mep_seconds(report->wall_ns), report->mpi_share);
    put_amount(file, report->amount);
    fputs(",\n", file);
    put_job_functions(file, report);
    if (report->site_count)
        put_sites(file, report);
    fputs("\"ranks\":[", file);
    for (uint32_t rank = 0; rank < report->rank_count; rank++)
        put_rank(file, report, rank, in_full);
    fputs("]}\n", file);
}

void mep_report_json(FILE *file, const struct mep_report *report)
{
    put_report(file, report, true);
}

/* The page leaves out the two tables that would make up most of a large job's. */
void mep_report_html(FILE *file, const struct mep_report *report)
{
    fprintf(file, "%s<style>\n%s</style>\n<script type=\"application/json\" id=\"profile\">\n",
            mep_page_html, mep_page_css);
    put_report(file, report, false);
    fprintf(file, "</script>\n<script>\n%s</script>\n", mep_page_js);
}
