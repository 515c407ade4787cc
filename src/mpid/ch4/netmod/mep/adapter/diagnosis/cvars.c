/* The settings as MPI_T control variables, under each of their names. They are text, as in the
 * environment, and can be written until MPI starts. MPI_T's own lock guards all of this. */
#include "adapter/adapter.h"

#define CATEGORY "MEP"

static int first_index, end_index; /* in MPICH's table */
static bool started;

/* Before the start, the values that it would find. */
static const char *value_of(const struct mep_setting *setting, char buffer[MEP_NAME_BYTES])
{
    struct mep_settings prospect;
    struct mep_problem ignored;
    if (!started)
        mep_settings_read(&prospect, &ignored);
    return mep_setting_value(started ? &mep_settings : &prospect, setting, buffer);
}

/* MPICH does not say for which variable it asks, so all are as long as the longest. */
static int count_characters(void *object, int *count)
{
    (void)object;
    char buffer[MEP_NAME_BYTES];
    *count = MPIR_CVAR_MAX_STRLEN;
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++) {
        int length = setting->type == MEP_TYPE_TEXT ? (int)strlen(value_of(setting, buffer)) : 0;
        *count = length < *count ? *count : length + 1;
    }
    return MPI_SUCCESS;
}

static void add(const struct mep_setting *setting, const char *name)
{
    char allowed[MEP_MESSAGE_BYTES], description[3 * MEP_MESSAGE_BYTES];
    name2index_hash_t *known;
    HASH_FIND_STR(cvar_hash, name, known);
    if (known)
        return;
    mep_setting_allowed(setting, allowed, sizeof allowed);
    if (name == setting->name)
        snprintf(description, sizeof description, "%s Use %s.", setting->help, allowed);
    else
        snprintf(description, sizeof description, "Another name of %s.", setting->name);
    /* MPICH's storage, of one character, serves only to tell the variables apart. */
    MPIR_T_CVAR_REGISTER_impl(
        MPI_CHAR, name, NULL, 1, MPI_T_ENUM_NULL,
        name == setting->name ? MPI_T_VERBOSITY_USER_BASIC : MPI_T_VERBOSITY_USER_ALL,
        MPI_T_BIND_NO_OBJECT,
        setting->early || started ? MPI_T_SCOPE_CONSTANT
        : setting->agreed         ? MPI_T_SCOPE_ALL_EQ
                                  : MPI_T_SCOPE_LOCAL,
        NULL, count_characters, (MPIR_T_cvar_value_t){.str = NULL}, CATEGORY, description);
}

void mep_hook_cvars_add(void)
{
    if (end_index)
        return;
    first_index = (int)utarray_len(cvar_table);
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++) {
        add(setting, setting->name);
        for (int i = 0; i < MEP_MAX_ALIASES && setting->aliases[i]; i++)
            add(setting, setting->aliases[i]);
    }
    end_index = (int)utarray_len(cvar_table);
    MPIR_T_cat_add_desc(CATEGORY, "MEP's settings. They can be written until MPI starts.");
}

void mep_cvars_freeze(void)
{
    started = true;
}

/* NULL for one of MPICH's own. */
static const char *name_of(MPI_T_cvar_handle handle)
{
    const cvar_table_entry_t *cvars = (const cvar_table_entry_t *)utarray_front(cvar_table);
    for (int i = first_index; cvars && i < end_index; i++) {
        if (cvars[i].addr == handle->addr)
            return cvars[i].name;
    }
    return NULL;
}

int mep_hook_cvar_read(MPI_T_cvar_handle handle, void *value)
{
    char buffer[MEP_NAME_BYTES];
    const char *name = name_of(handle);
    if (!name)
        return MPIR_T_cvar_read_impl(handle, value);
    snprintf(value, handle->count, "%s", value_of(mep_setting_find(name), buffer));
    return MPI_SUCCESS;
}

int mep_hook_cvar_write(MPI_T_cvar_handle handle, const void *value)
{
    struct mep_problem problem;
    const char *name = name_of(handle);
    if (!name)
        return MPIR_T_cvar_write_impl(handle, value);
    if (started)
        return MPI_T_ERR_CVAR_SET_NEVER;
    if (!mep_setting_override(name, value, &problem))
        return MPI_SUCCESS;
    mep_say("MPI_T_cvar_write: %s", problem.text);
    return MPI_T_ERR_INVALID;
}
