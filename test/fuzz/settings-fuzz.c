/* Each line of the input is a variable of the environment. */
#include "input.h"
#include "util/pinning.h"
#include "util/tuning.h"
#include "util/unknown_variables.h"
#include <unistd.h>

/* What mepinfo and MPI_T show of a setting must give the same value when it is typed in. */
static void check_round_trip(const struct mep_settings *settings)
{
    char buffer[MEP_NAME_BYTES], other[MEP_NAME_BYTES];
    struct mep_words shown = {0};
    struct mep_settings again;
    struct mep_problem problem = {""};
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++) {
        const char *value = mep_setting_value(settings, setting, buffer);
        mep_words_add(&shown, mep_keep_text("%s=%s", setting->name, value));
    }
    environ = (char **)shown.at;
    mep_settings_read(&again, &problem);
    CHECK_TEXT(problem.text, "");
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++)
        CHECK_TEXT(mep_setting_value(&again, setting, other),
                   mep_setting_value(settings, setting, buffer));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mep_settings settings;
    struct mep_tuning tuning = {0};
    struct mep_pinning pinning;
    struct mep_problem problem = {""};
    char **own = environ;
    environ = (char **)input_lines(data, size).at;

    CHECK(!mep_settings_read(&settings, &problem) == !problem.text[0]);
    /* Looking for the nearest name takes far longer than all else. */
    mep_unknown_variables_warn(size < 64 ? mep_unknown_variables_find() : 0);
    mep_pinning_of(&settings, &pinning);
    CHECK(pinning.kind != MEP_PIN_UNITS || pinning.width > 0);
    check_round_trip(&settings);

    settings.tuning_file = NULL;
    problem.text[0] = '\0';
    CHECK(!mep_tuning_load(&tuning, &settings, &problem) == !problem.text[0]);

    mep_tuning_destroy(&tuning);
    environ = own;
    mep_settings_forget();
    mep_keep_release();
    return 0;
}
