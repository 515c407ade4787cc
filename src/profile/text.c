/* The profile as text, which begins with the summary that users of IPM know. */
#include "profile/report.h"
#include <inttypes.h>
#include <string.h>

enum { BUSIEST_PAIRS = 20, BUSIEST_SITES = 50 };

static const char rule[] =
    "########################################################################"
    "############################\n";

/* Users' text stays on its line, and cannot command a terminal. */
static void put_text(FILE *file, const char *text)
{
    for (; *text; text++)
        fputc((unsigned char)*text < ' ' || *text == 0x7f ? '?' : *text, file);
}

static void put_header(FILE *file, const struct mep_report *report)
{
    fprintf(file, "%s#\n# command   :", rule);
    for (const char *const *word = report->command; *word; word++) {
        fputc(' ', file);
        put_text(file, *word);
    }
    fputs("\n# host      : ", file);
    put_text(file, report->ranks[0]->host);
    fprintf(file,
            "\n# library   : %s\n# start     : %s\n# mpi_tasks : %u on %u nodes\n"
            "# wallclock : %.3f sec\n# %%comm     : %.2f\n",
            report->library, report->started_text, report->rank_count, report->host_count,
            mep_seconds(report->wall_ns), 100 * report->mpi_share);
}

enum { WALL, USER, SYSTEM, MPI, SHARE, MEMORY, MEASURES };

static double measure(const struct mep_record *record, int which)
{
    return (double[]){
        [WALL] = mep_seconds(record->wall_ns),
        [USER] = mep_seconds(record->user_ns),
        [SYSTEM] = mep_seconds(record->system_ns),
        [MPI] = mep_seconds(mep_record_sum(record, MEP_BY_FUNCTION).ns),
        [SHARE] = 100 * mep_share(mep_record_busiest_ns(record), record->wall_ns),
        [MEMORY] = (double)record->peak_memory_bytes / 1e9,
    }[which];
}

static void put_spread(FILE *file, const struct mep_report *report)
{
    static const char *const names[] = {"wallclock", "user", "system", "mpi", "%comm", "gbytes"};
    fprintf(file, "#\n%s#\n# %-26s %14s %14s %14s %14s\n", rule, "", "[total]", "<avg>", "min",
            "max");
    for (int which = 0; which < MEASURES; which++) {
        double least = measure(report->ranks[0], which), most = least, sum = 0;
        for (uint32_t rank = 0; rank < report->rank_count; rank++) {
            double value = measure(report->ranks[rank], which);
            least = value < least ? value : least;
            most = value > most ? value : most;
            sum += value;
        }
        char total[32] = "";
        if (which != SHARE)
            snprintf(total, sizeof total, "%.3f", sum);
        fprintf(file, "# %-26s %14s %14.3f %14.3f %14.3f\n", names[which], total,
                sum / report->rank_count, least, most);
    }
}

static void put_heading(FILE *file, const char *first, const char *last)
{
    fprintf(file, "#\n%s#\n# %-36s %13s %13s %17s %s\n", rule, first, "[time]", "[calls]",
            "[bytes]", last);
}

static void begin_line(FILE *file, const char *label, struct mep_amount amount)
{
    fprintf(file, "# %-36s %13.6f %13" PRIu64 " %17" PRIu64, label, mep_seconds(amount.ns),
            amount.calls, amount.bytes);
}

static void put_functions(FILE *file, const struct mep_report *report)
{
    uint64_t wall_ns = 0;
    for (uint32_t rank = 0; rank < report->rank_count; rank++)
        wall_ns += report->ranks[rank]->wall_ns;
    put_heading(file, "function", " <%mpi> <%wall>");
    for (uint32_t i = 0; i < report->function_count; i++) {
        const struct mep_function *function = &report->functions[i];
        begin_line(file, function->name, function->amount);
        fprintf(file, " %7.2f %7.2f\n", 100 * mep_share(function->amount.ns, report->amount.ns),
                100 * mep_share(function->amount.ns, wall_ns));
    }
    begin_line(file, "MPI_TOTAL", report->amount);
    fprintf(file, " %7.2f %7.2f\n", 100.0, 100 * mep_share(report->amount.ns, wall_ns));
}

static void put_sites(FILE *file, const struct mep_report *report)
{
    put_heading(file, "busiest call sites", " <%mpi> from");
    for (size_t i = 0; i < report->site_count && i < BUSIEST_SITES; i++) {
        const struct mep_call_site *site = &report->sites[i];
        const struct mep_source_place *place = site->place;
        begin_line(file, site->name, site->amount);
        fprintf(file, " %7.2f ", 100 * mep_share(site->amount.ns, report->amount.ns));
        put_text(file, place->function ? place->function : "?");
        fputs(" at ", file);
        put_text(file, place->line ? place->file : place->object);
        fprintf(file, place->line ? ":%u\n" : "+%#x\n", place->line ? place->line : place->address);
    }
}

static void put_sizes(FILE *file, const struct mep_report *report)
{
    put_heading(file, "function, message size up to", " <%mpi>");
    for (uint32_t i = 0; i < report->function_count; i++) {
        const struct mep_function *function = &report->functions[i];
        for (unsigned size = 0; function->amount.bytes && size < MEP_SIZE_CLASSES; size++) {
            if (!function->sizes[size].calls)
                continue;
            char label[80];
            unsigned power = size ? size - 1 : 0;
            snprintf(label, sizeof label, "%-30s %4u%c", function->name, !!size << power % 10,
                     " KMGTPE"[power / 10]);
            begin_line(file, label, function->sizes[size]);
            fprintf(file, " %7.2f\n", 100 * mep_share(function->sizes[size].ns, report->amount.ns));
        }
    }
}

static void put_ranks(FILE *file, const struct mep_report *report)
{
    put_heading(file, "rank", "<%wall> host");
    for (uint32_t rank = 0; rank < report->rank_count; rank++) {
        const struct mep_record *record = report->ranks[rank];
        char label[32];
        snprintf(label, sizeof label, "rank %u", rank);
        begin_line(file, label, mep_record_sum(record, MEP_BY_FUNCTION));
        fprintf(file, " %7.2f ", measure(record, SHARE));
        put_text(file, record->host);
        fputc('\n', file);
    }
}

static void put_parts(FILE *file, const struct mep_report *report, enum mep_record_table table,
                      const char *part)
{
    put_heading(file, part, "<%wall> threads");
    for (uint32_t rank = 0; rank < report->rank_count; rank++) {
        const struct mep_record *record = report->ranks[rank];
        for (struct mep_rows r = mep_record_rows(record, table); r.row < r.end; r.row++) {
            char label[64];
            snprintf(label, sizeof label, "rank %u %s %u", rank, part, r.row->key);
            begin_line(file, label, r.row->amount);
            fprintf(file, " %7.2f %7u\n", 100 * mep_share(r.row->amount.ns, record->wall_ns),
                    r.row->second);
        }
    }
}

static void put_pairs(FILE *file, const struct mep_report *report)
{
    struct {
        uint32_t rank;
        const struct mep_row *row;
    } pairs[BUSIEST_PAIRS + 1];
    int count = 0;
    for (uint32_t rank = 0; rank < report->rank_count; rank++) {
        struct mep_rows r = mep_record_rows(report->ranks[rank], MEP_BY_PEER);
        for (; r.row < r.end; r.row++) {
            int i = count;
            for (; i && pairs[i - 1].row->amount.bytes < r.row->amount.bytes; i--)
                pairs[i] = pairs[i - 1];
            pairs[i].rank = rank;
            pairs[i].row = r.row;
            count += count < BUSIEST_PAIRS;
        }
    }
    if (count)
        fprintf(file, "#\n%s#\n# %-50s %13s %17s\n", rule, "busiest pairs", "[messages]",
                "[bytes]");
    for (int i = 0; i < count; i++) {
        const struct mep_row *row = pairs[i].row;
        char label[64];
        snprintf(label, sizeof label,
                 row->key == row->second ? "rank %u to %u" : "rank %u to %u-%u", pairs[i].rank,
                 row->key, row->second);
        fprintf(file, "# %-50s %13" PRIu64 " %17" PRIu64 "\n", label, row->amount.calls,
                row->amount.bytes);
    }
}

void mep_report_text(FILE *file, const struct mep_report *report)
{
    put_header(file, report);
    put_spread(file, report);
    put_functions(file, report);
    put_sites(file, report);
    put_sizes(file, report);
    put_ranks(file, report);
    put_parts(file, report, MEP_BY_THREAD, "thread");
    put_parts(file, report, MEP_BY_ENDPOINT, "endpoint");
    put_pairs(file, report);
    fprintf(file, "#\n%s", rule);
}
