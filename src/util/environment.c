/* Reads the settings from the environment and the site's file, and puts their values into words. */
#include "util/parse.h"
#include "util/settings.h"
#include "util/site.h"
#include "util/system.h"
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Copies, because the program may change its environment. Each text is kept once. */
static struct kept_text {
    struct kept_text *next;
    char text[];
} * kept_texts;

static const char *overrides[MEP_MAX_SETTINGS]; /* by row */

const char *mep_setting_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t room = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    struct kept_text *fresh = mep_alloc(sizeof *fresh + room);
    va_start(arguments, format);
    vsnprintf(fresh->text, room, format, arguments);
    va_end(arguments);

    for (struct kept_text *known = kept_texts; known; known = known->next) {
        if (!strcmp(known->text, fresh->text)) {
            free(fresh);
            return known->text;
        }
    }
    fresh->next = kept_texts;
    kept_texts = fresh;
    return fresh->text;
}

void mep_settings_forget(void)
{
    memset(overrides, 0, sizeof overrides);
    for (struct kept_text *next; kept_texts; kept_texts = next) {
        next = kept_texts->next;
        free(kept_texts);
    }
}

const struct mep_setting *mep_setting_find(const char *name)
{
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++) {
        if (!strcmp(name, setting->name))
            return setting;
        for (int i = 0; i < MEP_MAX_ALIASES && setting->aliases[i]; i++) {
            if (!strcmp(name, setting->aliases[i]))
                return setting;
        }
    }
    return NULL;
}

const char *mep_setting_origin(const struct mep_settings *settings, const char *name)
{
    const struct mep_setting *setting = mep_setting_find(name);
    return setting ? settings->origins[setting - mep_setting_table] : NULL;
}

const char *mep_setting_value(const struct mep_settings *settings,
                              const struct mep_setting *setting, char buffer[MEP_NAME_BYTES])
{
    const void *field = (const char *)settings + setting->field;
    if (setting->type == MEP_TYPE_TEXT) {
        const char *text = *(const char *const *)field;
        return text ? text : "";
    }
    int64_t value = *(const int64_t *)field;
    if (setting->type != MEP_TYPE_CHOICE && value != MEP_AUTO) {
        snprintf(buffer, MEP_NAME_BYTES, "%" PRId64, value);
        return buffer;
    }
    const char *word = setting->choices;
    for (; value > 0; value--)
        word = strchr(word, ',') + 1;
    snprintf(buffer, MEP_NAME_BYTES, "%.*s", (int)strcspn(word, ",|"), word);
    return buffer;
}

/* The first spelling of each choice: "a, b or c". */
static void list_choices(const char *choices, char *text, size_t room)
{
    text[0] = '\0';
    while (choices) {
        const char *next = strchr(choices, ',');
        size_t used = strlen(text);
        snprintf(text + used, room - used, "%s%.*s", !used ? "" : (next ? ", " : " or "),
                 (int)strcspn(choices, ",|"), choices);
        choices = next ? next + 1 : NULL;
    }
}

void mep_setting_allowed(const struct mep_setting *setting, char *text, size_t room)
{
    list_choices(setting->choices, text, room);
    size_t used = strlen(text);
    const char *joint = used ? " or " : "";
    if (setting->type == MEP_TYPE_COUNT && setting->most)
        snprintf(text + used, room - used, "%sa number from %" PRId64 " to %" PRId64, joint,
                 setting->least, setting->most);
    else if (setting->type == MEP_TYPE_COUNT)
        snprintf(text + used, room - used, "%sa number of %" PRId64 " or more", joint,
                 setting->least);
    else if (setting->type == MEP_TYPE_BYTES)
        snprintf(text + used, room - used, "%sa size such as 4096, 64K or 1MiB", joint);
    else if (setting->type == MEP_TYPE_TEXT)
        snprintf(text, room, "%s", setting->allowed ? setting->allowed : "any text");
}

/* Sets the field, which means nothing if this returns false. */
static bool parse(const struct mep_setting *setting, const char *text, void *field,
                  struct mep_problem *reason)
{
    if (setting->type == MEP_TYPE_TEXT) {
        *(const char **)field = text;
        return !text || !setting->check || !setting->check(text, reason);
    }
    int64_t *value = field;
    int choice = setting->choices ? mep_parse_choice(text, setting->choices) : -1;
    if (setting->type == MEP_TYPE_CHOICE)
        return (*value = choice) >= 0;
    if (choice >= 0) {
        *value = MEP_AUTO;
        return true;
    }
    if (setting->type == MEP_TYPE_BYTES)
        return (*value = mep_parse_bytes(text)) >= 0;
    *value = mep_parse_count(text);
    if (!setting->most && *value > INT32_MAX)
        mep_problem_set(reason, 0, "the most is %d", INT32_MAX);
    return *value >= setting->least && *value <= (setting->most ? setting->most : INT32_MAX);
}

/* Without the spaces around it, or NULL. Job scripts unset a variable by making it empty. */
static const char *trim(const char *raw)
{
    if (!raw)
        return NULL;
    char *trimmed = mep_alloc(strlen(raw) + 1);
    mep_parse_trim(raw, trimmed, strlen(raw) + 1);
    const char *text = *trimmed ? mep_setting_text("%s", trimmed) : NULL;
    free(trimmed);
    return text;
}

/* Returns 1 if `variable` has given the setting its value, 0 if it says nothing, or -EINVAL. */
static int read_text(const struct mep_setting *setting, const char *variable, const char *raw,
                     void *field, struct mep_problem *problem)
{
    const char *typed = trim(raw), *text = typed;
    struct mep_problem reason = {""};
    /* It says nothing, but has set the site's value aside. */
    if (typed && mep_parse_choice(typed, "default") == 0)
        return 0;
    if (typed && setting->translate && strcmp(variable, setting->name) != 0)
        text = setting->translate(variable, typed, &reason);
    if (!text && !reason.text[0])
        return 0;
    if (!text)
        return mep_problem_set(problem, -EINVAL, "%s=%.100s is not valid: %s", variable, typed,
                               reason.text);
    if (parse(setting, text, field, &reason))
        return 1;
    char allowed[MEP_MESSAGE_BYTES];
    mep_setting_allowed(setting, allowed, sizeof allowed);
    return mep_problem_set(problem, -EINVAL, "%s=%.100s is not valid: %s%suse %s", variable, typed,
                           reason.text, reason.text[0] ? "; " : "", allowed);
}

/* Also the values that this user overrules, so that a mistake shows to the first who looks. */
static int check_site(struct mep_problem *problem)
{
    int error = mep_site_read(problem);
    for (unsigned i = 0; i < mep_site.count && !error; i++) {
        const struct mep_site_line *line = &mep_site.lines[i];
        const struct mep_setting *setting = mep_setting_find(line->name);
        struct mep_settings scratch;
        struct mep_problem cause;
        if (setting && read_text(setting, line->name, line->value,
                                 (char *)&scratch + setting->field, &cause) < 0)
            error = mep_site_blame(line->number, cause.text, problem);
    }
    return error;
}

/* A tuning file that the site names lies beside the defaults, wherever the installation is. */
static void anchor_tuning_file(struct mep_settings *settings)
{
    if (!mep_site_line_of(mep_setting_origin(settings, "MEP_TUNING_FILE")) ||
        settings->tuning_file[0] == '/')
        return;
    int length = (int)(strrchr(mep_site.path, '/') - mep_site.path);
    settings->tuning_file =
        mep_setting_text("%.*s/%s", length, mep_site.path, settings->tuning_file);
}

int mep_settings_read(struct mep_settings *settings, struct mep_problem *problem)
{
    int error = check_site(problem);
    struct mep_problem unreported;
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++) {
        void *field = (char *)settings + setting->field;
        const char *variable = "MPI_T";
        int result = read_text(setting, setting->name, overrides[setting - mep_setting_table],
                               field, &unreported);
        for (int i = -1; i < MEP_MAX_ALIASES && !result; i++) {
            variable = i < 0 ? setting->name : setting->aliases[i];
            if (variable)
                result = read_text(setting, variable, getenv(variable), field,
                                   error ? &unreported : problem);
        }
        const struct mep_site_line *line = result ? NULL : mep_site_default(setting->name);
        if (line)
            result = read_text(setting, variable = line->name, line->value, field, &unreported);
        settings->origins[setting - mep_setting_table] = result > 0 ? variable : NULL;
        if (result <= 0)
            parse(setting, setting->initial, field, &unreported);
        if (result < 0)
            error = result;
    }
    if (settings->shm_eager_threshold == MEP_AUTO)
        settings->shm_eager_threshold = settings->eager_threshold;
    anchor_tuning_file(settings);
    return error;
}

int mep_setting_override(const char *name, const char *text, struct mep_problem *problem)
{
    const struct mep_setting *setting = mep_setting_find(name);
    struct mep_settings scratch;
    char buffer[MEP_NAME_BYTES];
    int result = read_text(setting, name, text, (char *)&scratch + setting->field, problem);
    if (result >= 0)
        overrides[setting - mep_setting_table] =
            result ? mep_setting_text("%s", mep_setting_value(&scratch, setting, buffer)) : NULL;
    return result < 0 ? result : 0;
}
