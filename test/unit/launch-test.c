/* What holds for every placement and every pinning, and that no text breaks mpirun's parsers.
 * test/system/launch has the examples. */
#include "harness.h"
#include "pm/cli/options.h"
#include "pm/cli/text.h"
#include "pm/hosts/batch.h"
#include "pm/pinning/domain.h"
#include "pm/pinning/mapping.h"
#include "util/auth.h"
#include "util/pmi.h"
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 2000, MAX_HOSTS = 6, MAX_RANKS = 40 };

static struct mep_problem problem;
static struct mep_machine machine;

static int between(struct random *random, int least, int most)
{
    return least + (int)random_below(random, most - least + 1);
}

static struct mep_hosts random_hosts(struct random *random, bool limited)
{
    struct mep_hosts hosts = {.counted = random_below(random, 2)};
    for (int h = between(random, 1, MAX_HOSTS); h; h--) {
        struct mep_host host = {.name = mep_keep_text("h%d", h), .slots = between(random, 1, 5)};
        host.max_slots = limited ? host.slots + between(random, 0, 3) : 0;
        mep_hosts_add(&hosts, &host);
    }
    return hosts;
}

static void hosts_are_loaded_within_their_limits(void)
{
    struct random random = random_stream(1);
    for (int round = 0; round < ROUNDS; round++, mep_keep_release()) {
        struct mep_hosts hosts = random_hosts(&random, true);
        struct mep_dealing dealing = {.by_node = random_below(&random, 2)};
        int ranks = between(&random, 1, MAX_RANKS), host_of[MAX_RANKS], loads[MAX_HOSTS] = {0};
        int room = 0;
        for (size_t h = 0; h < hosts.count; h++)
            room += hosts.at[h].max_slots;
        CHECK_EQ(!mep_placement_deal(&hosts, &dealing, ranks, host_of, &problem), ranks <= room);
        for (int rank = 0; ranks <= room && rank < ranks; rank++)
            loads[host_of[rank]]++;
        bool fits = ranks <= mep_placement_slots(&hosts, &dealing);
        for (size_t h = 0; h < hosts.count; h++)
            CHECK(loads[h] <= (fits ? hosts.at[h].slots : hosts.at[h].max_slots));
    }
}

static void plain_names_get_even_blocks(void)
{
    for (int count = 1; count <= MAX_HOSTS; count++, mep_keep_release()) {
        struct mep_hosts hosts = {0};
        CHECK(!mep_hosts_parse_list(&hosts, mep_keep_text("h[1-%d]", count), &problem));
        for (int ranks = 1, host_of[MAX_RANKS]; ranks <= MAX_RANKS; ranks++) {
            CHECK(!mep_placement_deal(&hosts, &(struct mep_dealing){0}, ranks, host_of, &problem));
            for (int host = 0, rank = 0; host < count; host++) {
                for (int n = ranks / count + (host < ranks % count); n; n--)
                    CHECK_EQ(host_of[rank++], host);
            }
        }
    }
}

static void going_round_the_turns_gives_the_placement(void)
{
    struct random random = random_stream(2);
    for (int round = 0; round < ROUNDS; round++, mep_keep_release()) {
        struct mep_hosts hosts = random_hosts(&random, false);
        struct mep_dealing dealing = {.per_host = between(&random, 0, 3),
                                      .by_node = random_below(&random, 2)};
        int ranks = between(&random, 1, MAX_RANKS), host_of[MAX_RANKS];
        CHECK(!mep_placement_deal(&hosts, &dealing, ranks, host_of, &problem));
        bool irregular = random_below(&random, 2);
        if (irregular)
            host_of[random_below(&random, ranks)] = (int)random_below(&random, hosts.count);
        struct mep_turns turns = mep_placement_turns(host_of, ranks, hosts.count);
        CHECK(irregular || dealing.by_node || !turns.revisits);
        CHECK(turns.revisits || turns.count <= hosts.count);
        for (size_t t = 0, rank = 0; rank < (size_t)ranks; t = (t + 1) % turns.count) {
            for (int n = turns.at[t].ranks; n && rank < (size_t)ranks; n--)
                CHECK_EQ(turns.at[t].host, host_of[rank++]);
        }
    }
}

/* A few parts in each of the level above, and a cpuset that leaves out any of the CPUs. */
static void make_random_machine(struct random *random)
{
    int sizes[MEP_LEVELS] = {[MEP_LEVEL_CPU] = 1}, left_out = between(random, 0, 2);
    for (int level = MEP_LEVEL_CORE; level >= MEP_LEVEL_HOST; level--)
        sizes[level] = sizes[level + 1] * between(random, 1, level == MEP_LEVEL_CACHE3 ? 5 : 2);
    machine.count = 0;
    for (int cpu = 0; cpu < sizes[MEP_LEVEL_HOST]; cpu++) {
        if (cpu && between(random, 0, 3) < left_out)
            continue;
        for (int level = 0; level < MEP_LEVELS; level++)
            machine.cpus[machine.count].ids[level] = cpu / sizes[level] * sizes[level];
        machine.count++;
    }
}

static void shares_are_equal_contiguous_and_cover_the_host(void)
{
    struct random random = random_stream(3);
    for (int round = 0; round < ROUNDS; round++) {
        make_random_machine(&random);
        struct mep_pinning pinning = {.kind = MEP_PIN_SHARE, .order = random_below(&random, 2)};
        struct mep_seat seat = {.count = between(&random, 1, machine.count)};
        int cores = mep_machine_parts(&machine, MEP_LEVEL_CORE), covered = 0;
        enum mep_level unit = seat.count <= cores ? MEP_LEVEL_CORE : MEP_LEVEL_CPU;
        int least = mep_machine_parts(&machine, unit) / seat.count;
        struct mep_mask taken = {0}, domain;
        for (; seat.index < seat.count; seat.index++) {
            CHECK(!mep_domain_find(&machine, &pinning, seat, &domain, &problem));
            int units = 0, runs = 0;
            for (int i = 0; i < machine.count; i++) {
                const int32_t *ids = machine.cpus[i].ids, *before = machine.cpus[i - !!i].ids;
                if (!mep_mask_has(&domain, ids[MEP_LEVEL_CPU]))
                    continue;
                bool starts_unit = !i || ids[unit] != before[unit];
                bool starts_run = !i || !mep_mask_has(&domain, before[MEP_LEVEL_CPU]);
                CHECK(starts_unit || !starts_run);
                CHECK(!mep_mask_has(&taken, ids[MEP_LEVEL_CPU]));
                mep_mask_add(&taken, ids[MEP_LEVEL_CPU]);
                units += starts_unit, runs += starts_run, covered++;
            }
            CHECK_EQ(runs, 1);
            CHECK(units == least || units == least + 1);
        }
        CHECK_EQ(covered, machine.count);
    }
}

static void every_domain_has_cpus_that_the_job_may_use(void)
{
    struct random random = random_stream(4);
    for (int round = 0; round < 10 * ROUNDS; round++, mep_keep_release()) {
        make_random_machine(&random);
        struct mep_pinning pinning = {.kind = between(&random, MEP_PIN_OFF, MEP_PIN_UNITS),
                                      .region = random_below(&random, MEP_LEVELS),
                                      .per_region = between(&random, 0, 3),
                                      .unit = random_below(&random, MEP_LEVELS),
                                      .width = between(&random, 1, 5),
                                      .order = between(&random, 0, MEP_ORDER_CYCLIC),
                                      .one_thread = random_below(&random, 2),
                                      .renumbers = !random_below(&random, 8),
                                      .cycle = random_below(&random, MEP_LEVELS)};
        int count = between(&random, 1, 2 * machine.count);
        struct mep_seat seat = {between(&random, 0, count - 1), count, between(&random, 0, 4)};
        struct mep_mask domain, again = {0};
        CHECK(!mep_domain_find(&machine, &pinning, seat, &domain, &problem));
        CHECK_EQ(mep_pin_list_parse(mep_mask_text(&domain), -1, &again), mep_mask_count(&domain));
        CHECK(!memcmp(&domain, &again, sizeof domain));
        CHECK(!mep_machine_restrict(&machine, mep_mask_text(&domain), &problem));
        CHECK(machine.count > 0);
    }
}

static void domains_that_fit_never_overlap_in_any_order(void)
{
    struct random random = random_stream(9);
    for (int round = 0; round < ROUNDS; round++) {
        make_random_machine(&random);
        int cores = mep_machine_parts(&machine, MEP_LEVEL_CORE), covered = 0;
        struct mep_pinning pinning = {.kind = MEP_PIN_UNITS,
                                      .unit = MEP_LEVEL_CORE,
                                      .width = between(&random, 1, (int)mep_min(cores, 3)),
                                      .order = between(&random, 0, MEP_ORDER_CYCLIC),
                                      .one_thread = random_below(&random, 2),
                                      .renumbers = random_below(&random, 2),
                                      .cycle = random_below(&random, MEP_LEVELS)};
        struct mep_seat seat = {.count =
                                    between(&random, 1, (int)mep_min(cores / pinning.width, 12))};
        struct mep_mask taken = {0}, domain;
        for (; seat.index < seat.count; seat.index++) {
            CHECK(!mep_domain_find(&machine, &pinning, seat, &domain, &problem));
            CHECK(mep_mask_count(&domain) >= pinning.width);
            covered += mep_mask_count(&domain);
            for (size_t w = 0; w < MEP_MAX_CPUS / MEP_WORD_BITS; w++)
                taken.words[w] |= domain.words[w];
        }
        CHECK_EQ(mep_mask_count(&taken), covered);
    }
}

static void every_spelling_names_its_own_option(void)
{
    for (const struct mep_option *option = mep_option_table; option->spellings; option++) {
        struct mep_words spellings = mep_words_split(option->spellings, "|");
        for (size_t i = 0; i < spellings.count; i++)
            CHECK(mep_option_find(spellings.at[i]) == option);
    }
    mep_keep_release();
}

static const char *random_text(struct random *random, int most_pieces)
{
    static const char *const pieces[] = {
        "a",      "n1",         "0",       "2",           "17",    "99999999999999999999",
        ":",      ",",          "-",       "=",           "[",     "]",
        "(x",     ")",          " ",       "\t",          "\r",    "\n",
        "#",      "\"",         "0x",      "ppr",         "PE=",   "socket",
        "core",   "omp",        "all",     "map=",        "user=", "\xff\xfe",
        "slots=", "max_slots=", "scatter", "\xef\xbb\xbf"};
    const char *text = "";
    for (int n = between(random, 0, most_pieces); n; n--)
        text = mep_keep_text("%s%s", text, pieces[random_below(random, COUNT_OF(pieces))]);
    return text;
}

static void check_hosts(int error, const struct mep_hosts *hosts)
{
    CHECK(error ? problem.text[0] != '\0' : hosts->count > 0);
    for (size_t h = 0; !error && h < hosts->count; h++) {
        const struct mep_host *host = &hosts->at[h];
        CHECK(host->slots > 0 && *host->name != '-' && !strpbrk(host->name, " \t\r\n:#;$`'\""));
        CHECK(mep_hosts_find(hosts, host->name) == host);
    }
    problem.text[0] = '\0';
}

static void any_text_gives_clean_hosts_or_a_message(void)
{
    struct random random = random_stream(5);
    for (int round = 0; round < 20 * ROUNDS; round++, mep_keep_release()) {
        struct mep_hosts file = {0}, slurm = {0};
        struct mep_words lines, environment = {0};
        const char *text = random_text(&random, 7);
        int error = mep_text_lines("f", text, strlen(text), &lines, &problem);
        check_hosts(error ? error : mep_hostfile_parse(&file, "f", &lines, &problem), &file);
        mep_words_set(&environment, "SLURM_NODELIST", mep_keep_text("n%s", text));
        mep_words_set(&environment, "SLURM_TASKS_PER_NODE", random_text(&random, 3));
        check_hosts(mep_batch_hosts("slurm", &environment, &slurm, &problem), &slurm);
        if (!mep_pin_list_check(text, &problem) || !mep_pin_domain_check(text, &problem))
            CHECK(strpbrk(text, "0123456789aeo"));
    }
}

static void any_command_gives_programs_or_a_message(void)
{
    struct random random = random_stream(6);
    struct mep_words inherited = {0};
    size_t options = 0;
    while (mep_option_table[options].spellings)
        options++;
    for (int round = 0; round < 20 * ROUNDS; round++, mep_keep_release()) {
        struct mep_words words = {0}, lines = {0}, from_file = {0};
        for (int n = between(&random, 1, 4); n; n--) {
            const char *name = mep_option_table[random_below(&random, options)].spellings;
            if (random_below(&random, 2))
                name = random_below(&random, 2) ? "map-by" : "bind-to";
            name = mep_keep_text("-%.*s", (int)strcspn(name, "|"), name);
            mep_words_add(&words, name);
            mep_words_add(&words, random_text(&random, 4));
            mep_words_add(&lines, mep_keep_text("%s %s", name, random_text(&random, 4)));
        }
        struct mep_command command = {0};
        struct mep_mapping mapping;
        problem.text[0] = '\0';
        if (mep_command_parse(&command, words.at, false, &inherited, &problem) ||
            mep_config_words("f", &lines, &from_file, &problem) ||
            mep_command_parse(&command, from_file.at, true, &inherited, &problem) ||
            mep_command_finish(&command, &inherited, &problem) ||
            mep_mapping_parse(&command.options, &mapping, &problem)) {
            CHECK(problem.text[0]);
            continue;
        }
        for (size_t p = 0; p < command.program_count; p++)
            CHECK(command.programs[p].argv.count || command.options.dry_run);
        CHECK(mapping.pinning.kind != MEP_PIN_UNITS || mapping.pinning.width > 0);
    }
}

static void any_text_survives_a_line_of_pmi(void)
{
    struct random random = random_stream(9);
    for (int round = 0; round < ROUNDS; round++) {
        char text[16] = "", value[sizeof text], *line;
        for (int length = between(&random, 0, sizeof text - 1); length--;)
            text[length] = (char)(random_below(&random, 2) ? between(&random, 1, 255)
                                                           : "%4a ="[random_below(&random, 5)]);
        size_t bytes;
        FILE *stream = open_memstream(&line, &bytes);
        fputs("cmd=x ports=y port=", stream);
        mep_pmi_escape(stream, text);
        fputs(" rc=0", stream);
        fclose(stream);
        CHECK(!strpbrk(line, "\n,") && mep_pmi_value(line, "port", value, sizeof value));
        CHECK_TEXT(value, text);
        free(line);
    }
}

/* The value is from "openssl mac SIPHASH". */
static void a_signature_is_siphash(void)
{
    CHECK(mep_auth_sign("07060504030201000f0e0d0c0b0a0908", MEP_AUTH_SERVER, 2, 3) ==
          0x2ab768fea5b4d0d3);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(hosts_are_loaded_within_their_limits),
        CASE(plain_names_get_even_blocks),
        CASE(going_round_the_turns_gives_the_placement),
        CASE(shares_are_equal_contiguous_and_cover_the_host),
        CASE(every_domain_has_cpus_that_the_job_may_use),
        CASE(domains_that_fit_never_overlap_in_any_order),
        CASE(every_spelling_names_its_own_option),
        CASE(any_text_gives_clean_hosts_or_a_message),
        CASE(any_command_gives_programs_or_a_message),
        CASE(any_text_survives_a_line_of_pmi),
        CASE(a_signature_is_siphash),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
