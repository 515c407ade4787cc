/* Settings under their own and other libraries' names. */
#include "harness.h"
#include "util/settings.h"
#include "util/unknown_variables.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct mep_settings settings;
static struct mep_problem problem;

/* Reads the settings from an environment of these entries and no others. */
#define READ(...) read_from((char *[]){__VA_ARGS__, NULL})

static int read_from(char *entries[])
{
    char **usual = environ;
    memset(&settings, 0x55, sizeof settings);
    problem.text[0] = '\0';
    environ = entries;
    int error = mep_settings_read(&settings, &problem);
    environ = usual;
    return error;
}

static void defaults(void)
{
    CHECK_EQ(READ("HOME=/"), 0);
    CHECK_EQ(settings.endpoints, MEP_AUTO);
    CHECK_EQ(settings.thread_split, 0);
    CHECK_EQ(settings.thread_runtime, MEP_RUNTIME_GENERIC);
    CHECK_EQ(settings.fabrics, MEP_FABRICS_AUTO);
    CHECK_EQ(settings.eager_threshold, MEP_AUTO);
    CHECK_EQ(settings.shm_eager_threshold, MEP_AUTO);
    CHECK_EQ(settings.shm_lmt, MEP_LMT_AUTO);
    CHECK_EQ(settings.wait, MEP_WAIT_AUTO);
    CHECK_TEXT(settings.thread_id_key, "thread_id");
}

static void names_and_values(void)
{
    const struct {
        char *entry;
        const int64_t *field;
        int64_t value;
    } rows[] = {
        {"MEP_ENDPOINTS= 64 ", &settings.endpoints, 64},
        {"MEP_ENDPOINTS=Auto", &settings.endpoints, MEP_AUTO},
        {"I_MPI_THREAD_MAX=4", &settings.endpoints, 4},
        {"I_MPI_THREAD_MAX=272", &settings.endpoints, 64},
        {"MPIR_CVAR_CH4_NUM_VCIS=1", &settings.endpoints, 1},
        {"MEP_THREAD_SPLIT=Yes", &settings.thread_split, 1},
        {"MEP_THREAD_SPLIT=disable", &settings.thread_split, 0},
        {"I_MPI_THREAD_SPLIT=1", &settings.thread_split, 1},
        {"MEP_THREAD_RUNTIME=OpenMP", &settings.thread_runtime, MEP_RUNTIME_OPENMP},
        {"I_MPI_THREAD_RUNTIME=openmp", &settings.thread_runtime, MEP_RUNTIME_OPENMP},
        {"MEP_FABRICS=shm", &settings.fabrics, MEP_FABRICS_SHM},
        {"PSM2_GDRCOPY=0", &settings.gdrcopy, MEP_SWITCH_OFF},
        {"PSM2_GDRCOPY_THRESH_SEND=100", &settings.gdr_copy_send_thresh, 100},
        {"PSM2_GDRCOPY_THRESH_RECV=200", &settings.gdr_copy_recv_thresh, 200},
        {"MEP_FABRICS=ofi", &settings.fabrics, MEP_FABRICS_OFI},
        {"I_MPI_FABRICS=ofi:ofi", &settings.fabrics, MEP_FABRICS_OFI},
        {"I_MPI_FABRICS=shm:tmi", &settings.fabrics, MEP_FABRICS_SHM_OFI},
        {"I_MPI_FABRICS=DAPL", &settings.fabrics, MEP_FABRICS_OFI},
        {"MEP_EAGER_THRESHOLD=0", &settings.eager_threshold, 0},
        {"I_MPI_EAGER_THRESHOLD=64KB", &settings.eager_threshold, 65536},
        {"MV2_IBA_EAGER_THRESHOLD=1MiB", &settings.eager_threshold, 1048576},
        {"MEP_SHM_EAGER_THRESHOLD=4G", &settings.shm_eager_threshold, 4294967296},
        {"I_MPI_INTRANODE_EAGER_THRESHOLD=100", &settings.shm_eager_threshold, 100},
        {"MV2_SMP_EAGERSIZE=8k", &settings.shm_eager_threshold, 8192},
        {"MEP_SHM_LMT=direct", &settings.shm_lmt, MEP_LMT_DIRECT},
        {"MEP_SHM_LMT=off", &settings.shm_lmt, MEP_LMT_OFF},
        {"I_MPI_SHM_LMT=shm", &settings.shm_lmt, MEP_LMT_SHM},
        {"OMPI_MCA_btl_vader_eager_limit=4k", &settings.shm_eager_threshold, 4096},
        {"MPIR_CVAR_PROGRESS_TIMEOUT=60", &settings.timeout_s, 60},
        {"MPIR_CVAR_PROGRESS_TIMEOUT=0", &settings.timeout_s, MEP_AUTO},
        {"MEP_WAIT=spin", &settings.wait, MEP_WAIT_SPIN},
        {"I_MPI_WAIT_MODE=1", &settings.wait, MEP_WAIT_SLEEP},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        CHECK_EQ(READ(rows[i].entry), 0);
        check_numbers(__FILE__, __LINE__, rows[i].entry, *rows[i].field, rows[i].value);
    }
    CHECK_EQ(READ("I_MPI_THREAD_ID_KEY= Lane "), 0);
    CHECK_TEXT(settings.thread_id_key, "Lane");
}

static void own_name_wins_and_then_the_first_alias(void)
{
    CHECK_EQ(READ("MPIR_CVAR_CH4_NUM_VCIS=4", "I_MPI_THREAD_MAX=nonsense", "MEP_ENDPOINTS=2"), 0);
    CHECK_EQ(settings.endpoints, 2);
    CHECK_EQ(READ("MPIR_CVAR_CH4_NUM_VCIS=4", "I_MPI_THREAD_MAX=3"), 0);
    CHECK_EQ(settings.endpoints, 3);
}

static void origin_is_the_variable_that_won(void)
{
    CHECK_EQ(READ("MPIR_CVAR_CH4_NUM_VCIS=4", "I_MPI_THREAD_MAX=3", "MEP_WAIT=auto"), 0);
    CHECK_TEXT(mep_setting_origin(&settings, "MEP_ENDPOINTS"), "I_MPI_THREAD_MAX");
    CHECK_TEXT(mep_setting_origin(&settings, "MEP_WAIT"), "MEP_WAIT");
    CHECK(!mep_setting_origin(&settings, "MEP_FABRICS"));
}

/* A row's default passes its own parser, and its value is shown in words that read back the same.
 */
static void every_row_is_sound(void)
{
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++) {
        char entry[MEP_MESSAGE_BYTES], usual[MEP_NAME_BYTES], again[MEP_NAME_BYTES];
        CHECK(setting->help && mep_setting_find(setting->name) == setting);
        CHECK(setting->initial || setting->type == MEP_TYPE_TEXT);
        snprintf(entry, sizeof entry, "%s=%s", setting->name,
                 setting->initial ? setting->initial : "");
        READ(entry);
        CHECK_TEXT(problem.text, "");
        const char *value = mep_setting_value(&settings, setting, usual);
        snprintf(entry, sizeof entry, "%s=%s", setting->name, value);
        CHECK_EQ(READ(entry), 0);
        CHECK_TEXT(mep_setting_value(&settings, setting, again), value);
    }
}

static void empty_means_unset(void)
{
    CHECK_EQ(READ("MPIR_CVAR_CH4_NUM_VCIS=4", "I_MPI_THREAD_MAX= \t", "MEP_ENDPOINTS="), 0);
    CHECK_EQ(settings.endpoints, 4);
}

static void node_threshold_follows_the_general_one(void)
{
    CHECK_EQ(READ("MEP_EAGER_THRESHOLD=1K"), 0);
    CHECK_EQ(settings.shm_eager_threshold, 1024);
    CHECK_EQ(READ("MEP_EAGER_THRESHOLD=1K", "MV2_SMP_EAGERSIZE=0"), 0);
    CHECK_EQ(settings.shm_eager_threshold, 0);
    CHECK_EQ(settings.eager_threshold, 1024);
}

static void wrong_values_are_explained(void)
{
    char *rows[][2] = {
        {"MEP_ENDPOINTS=0", "auto or a number from 1 to 64"},
        {"MEP_ENDPOINTS=65", "auto or a number from 1 to 64"},
        {"I_MPI_THREAD_MAX=-1", "auto or a number from 1 to 64"},
        {"I_MPI_THREAD_SPLIT=2", "0 or 1"},
        {"MEP_FABRICS=shm:tmi", "auto, shm:ofi, shm, ofi, shm:ucx or ucx"},
        {"MEP_SHM_LMT=knem", "auto, direct, shm or off"},
        {"MV2_SMP_EAGERSIZE=1.5M", "auto or a size such as 4096, 64K or 1MiB"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char expected[MEP_MESSAGE_BYTES];
        snprintf(expected, sizeof expected, "%s is not valid: use %s", rows[i][0], rows[i][1]);
        CHECK_EQ(READ(rows[i][0]), -EINVAL);
        CHECK_TEXT(problem.text, expected);
    }
    CHECK_EQ(READ("MEP_TIMEOUT=2147483648"), -EINVAL);
    CHECK_TEXT(problem.text, "MEP_TIMEOUT=2147483648 is not valid: the most is 2147483647; use "
                             "none or a number of 1 or more");
}

static void wrong_value_leaves_the_default_and_the_rest(void)
{
    char key[2 * MEP_NAME_BYTES];
    snprintf(key, sizeof key, "MEP_THREAD_ID_KEY=%0*d", MEP_NAME_BYTES, 0);
    CHECK_EQ(READ("MEP_ENDPOINTS=99", key, "MEP_WAIT=sleep"), -EINVAL);
    CHECK_TEXT(problem.text, "MEP_ENDPOINTS=99 is not valid: use auto or a number from 1 to 64");
    CHECK_EQ(settings.endpoints, MEP_AUTO);
    CHECK_TEXT(settings.thread_id_key, "thread_id");
    CHECK_EQ(settings.wait, MEP_WAIT_SLEEP);
}

static void verbosity_of_other_libraries_asks_for_the_report(void)
{
    char *asking[] = {"I_MPI_DEBUG=4", "I_MPI_DEBUG=+5,pid", "I_MPI_DEBUG=1000",
                      "MV2_SHOW_CPU_BINDING=2", "MV2_SHOW_CPU_BINDING=yes"};
    char *silent[] = {"I_MPI_DEBUG=3", "I_MPI_DEBUG=nobuf", "MV2_SHOW_CPU_BINDING=0"};
    for (size_t i = 0; i < COUNT_OF(asking); i++)
        CHECK(!READ("MV2_DEBUG=0", asking[i]) && settings.report);
    for (size_t i = 0; i < COUNT_OF(silent); i++)
        CHECK(!READ(silent[i]) && !settings.report);
    CHECK(!READ("I_MPI_DEBUG=5", "MEP_REPORT=off") && !settings.report);
}

static const char *warnings_for(char *entries[])
{
    environ = entries;
    capture_errors();
    mep_unknown_variables_warn(mep_unknown_variables_find());
    return captured_errors();
}

static void unknown_name_gets_the_nearest(void)
{
    char *rows[][2] = {{"MEP_ENDPIONTS=4", "MEP_ENDPOINTS"},
                       {"MEP_THREAD_MAX=4", "MEP_ENDPOINTS"},
                       {"mep_wait=spin", "MEP_WAIT"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char expected[MEP_MESSAGE_BYTES];
        snprintf(expected, sizeof expected,
                 "MEP: %.*s is not a setting and has no effect; the nearest is %s\n",
                 (int)strcspn(rows[i][0], "="), rows[i][0], rows[i][1]);
        CHECK_TEXT(warnings_for((char *[]){"MEP_WAIT=spin", rows[i][0], "MEPHISTO=1", NULL}),
                   expected);
    }
}

static void foreign_names_get_one_line(void)
{
    CHECK_TEXT(warnings_for((char *[]){"I_MPI_ROOT=/opt", "I_MPI_THREAD_MAX=2",
                                       "MV2_USE_XRC=", "PSM2_MTU=8196", NULL}),
               "");
    CHECK_TEXT(warnings_for((char *[]){"I_MPI_DAPL_UD=1", "HOME=/", "MV2_USE_XRC=0", NULL}),
               "MEP: variables of other MPI libraries that have no effect here: I_MPI_DAPL_UD "
               "MV2_USE_XRC\n");

    char names[100][16], *entries[101] = {0};
    for (int i = 0; i < 100; i++)
        snprintf(entries[i] = names[i], sizeof names[i], "MV2_KEY%02d=1", i);
    const char *text = warnings_for(entries);
    CHECK(strchr(text, '\n') == strrchr(text, '\n') && strstr(text, "MV2_KEY28 and 71 more\n"));
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(defaults),
        CASE(names_and_values),
        CASE(own_name_wins_and_then_the_first_alias),
        CASE(origin_is_the_variable_that_won),
        CASE(every_row_is_sound),
        CASE(empty_means_unset),
        CASE(node_threshold_follows_the_general_one),
        CASE(wrong_values_are_explained),
        CASE(wrong_value_leaves_the_default_and_the_rest),
        CASE(verbosity_of_other_libraries_asks_for_the_report),
        CASE(unknown_name_gets_the_nearest),
        CASE(foreign_names_get_one_line),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
