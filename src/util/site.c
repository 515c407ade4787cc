#include "util/site.h"

#include "util/settings.h"
#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The core's tests are built apart from any installation. */
#ifndef MEP_BIN_TO_SITE
#define MEP_BIN_TO_SITE "."
#define MEP_LIB_TO_SITE ".."
#endif

#define UTF8_MARK "\xef\xbb\xbf"
#define BLANKS " \t"

struct mep_site_file mep_site;

static const char *const foreign_prefixes[] = {"FI_",  "UCX_",        "PSM2_",         "PSM3_",
                                               "HFI_", "HYDRA_IFACE", "HYDRA_LAUNCHER"};

/* A site's value for the first would defeat a user's for the second. */
static const char *const rivals[][2] = {
    {"MEP_PIN_DOMAIN", "MEP_PIN_PROCESSOR_LIST"},
    {"MEP_PIN_PROCESSOR_LIST", "MEP_PIN_DOMAIN"},
    {"MEP_SHM_EAGER_THRESHOLD", "MEP_EAGER_THRESHOLD"},
    {"MEP_SHM_EAGER_THRESHOLD", "MEP_TUNING_FILE"},
    {"MEP_EAGER_THRESHOLD", "MEP_TUNING_FILE"},
    {"MEP_NIC", "MEP_PROVIDER"},
    {"MEP_NIC", "FI_TCP_IFACE"},
    {"MEP_NIC", "UCX_NET_DEVICES"},
    {"FI_TCP_IFACE", "MEP_NIC"},
    {"UCX_NET_DEVICES", "MEP_NIC"},
    {"HYDRA_IFACE", "I_MPI_HYDRA_IFACE"},
    {"HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP"},
    {"HYDRA_LAUNCHER", "I_MPI_HYDRA_BOOTSTRAP"},
    {"HYDRA_LAUNCHER_EXEC", "I_MPI_HYDRA_BOOTSTRAP_EXEC"},
};

/* At once, since the library's name may be relative to a directory that the program then leaves. */
__attribute__((constructor)) static void locate(void)
{
    Dl_info unused;
    struct link_map *object;
    char real[PATH_MAX];
    if (!dladdr1(rivals, &unused, (void **)&object, RTLD_DL_LINKMAP))
        return;
    bool is_library = object->l_name[0];
    if (!realpath(is_library ? object->l_name : "/proc/self/exe", real))
        return;
    char *directory = dirname(real);
    const char *way = is_library ? MEP_LIB_TO_SITE "/" : MEP_BIN_TO_SITE "/";
    for (; !strncmp(way, "../", 3); way += 3)
        directory = dirname(directory);
    snprintf(mep_site.path, sizeof mep_site.path, "%s/%smep.conf", directory[1] ? directory : "",
             way);
}

static const char *own_name(const char *name)
{
    const struct mep_setting *setting = mep_setting_find(name);
    return setting ? setting->name : name;
}

static struct mep_site_line *find(const char *name)
{
    for (unsigned i = 0; i < mep_site.count; i++) {
        if (!strcmp(own_name(mep_site.lines[i].name), own_name(name)))
            return &mep_site.lines[i];
    }
    return NULL;
}

static int check_name(const char *name, struct mep_problem *problem)
{
    const struct mep_setting *setting = mep_setting_find(name);
    /* A translation may look for other variables, and only in the environment. */
    if (setting && setting->translate && strcmp(name, setting->name) != 0)
        return mep_problem_set(problem, -EINVAL, "write %s in place of %s", setting->name, name);
    bool known = setting;
    for (size_t i = 0; i < sizeof foreign_prefixes / sizeof *foreign_prefixes; i++)
        known |= !strncmp(name, foreign_prefixes[i], strlen(foreign_prefixes[i]));
    return known ? 0
                 : mep_problem_set(problem, -EINVAL,
                                   "%.80s is neither a setting that mepinfo lists nor a variable "
                                   "of libfabric, UCX or PSM",
                                   name);
}

/* Cuts off quotes, a comment and spaces, in place. Returns NULL if the quotes are amiss. */
static char *bare_value(char *text)
{
    char *value = text + strspn(text, BLANKS), *end;
    if (*value == '"' || *value == '\'') {
        end = strchr(value + 1, *value);
        if (!end || !strchr("#", end[1 + strspn(end + 1, BLANKS)]))
            return NULL;
        *end = '\0';
        return value + 1;
    }
    end = value;
    while (*end && !(*end == '#' && isblank((unsigned char)end[-1])))
        end++;
    while (end > value && isblank((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return value;
}

/* As people write it for a shell, but nothing is expanded. */
static int parse_line(char *text, unsigned number, struct mep_problem *problem)
{
    text += strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) ? 0 : strlen(UTF8_MARK);
    text += strspn(text, BLANKS);
    if (!*text || *text == '#')
        return 0;
    if (!strncmp(text, "export", 6) && isblank((unsigned char)text[6]))
        text += 6 + strspn(text + 6, BLANKS);
    char *end = text;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    char *equals = end + strspn(end, BLANKS);
    if (end == text || *equals != '=')
        return mep_problem_set(problem, -EINVAL, "'%.80s' is not NAME=VALUE", text);
    const char *value = bare_value(equals + 1);
    *end = '\0';
    if (check_name(text, problem))
        return -EINVAL;
    if (!value)
        return mep_problem_set(problem, -EINVAL, "quotes must enclose the whole value of %s", text);
    /* Another library would take a typographic quote or space for part of a name. */
    for (const char *c = value; *c; c++) {
        if (*c == '$' || *c == '`')
            return mep_problem_set(problem, -EINVAL, "%c is not expanded: write the value out", *c);
        if (*c & 0x80 && strncmp(text, "MEP_", 4) != 0 && !strchr(value, '/'))
            return mep_problem_set(problem, -EINVAL, "the value of %s is not ASCII", text);
    }
    struct mep_site_line *line = find(text);
    if (!line && mep_site.count == MEP_SITE_LINES)
        return mep_problem_set(problem, -EINVAL, "the limit is %d variables", MEP_SITE_LINES);
    line = line ? line : &mep_site.lines[mep_site.count++];
    *line = (struct mep_site_line){text, value, number};
    return 0;
}

static void parse(char *text)
{
    struct mep_problem cause;
    for (unsigned number = 1; *text && !mep_site.problem.text[0]; number++) {
        char *line = text, *end = line + strcspn(line, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        if (parse_line(line, number, &cause))
            mep_site_blame(number, cause.text, &mep_site.problem);
    }
}

static void load(void)
{
    FILE *file = fopen(mep_site.path, "re");
    mep_site.exists = file || (errno != ENOENT && errno != ENOTDIR);
    size_t length = file ? fread(mep_site.text, 1, sizeof mep_site.text, file) : 0;
    const char *fault = !file || ferror(file)              ? strerror(errno)
                        : length > MEP_SITE_BYTES          ? "it passes the limit of 64 KiB"
                        : memchr(mep_site.text, 0, length) ? "it is not text in ASCII or UTF-8"
                                                           : NULL;
    if (file)
        fclose(file);
    if (!fault)
        parse(mep_site.text);
    else if (mep_site.exists)
        mep_problem_set(&mep_site.problem, 0, "cannot read %.300s: %s", mep_site.path, fault);
}

int mep_site_read(struct mep_problem *problem)
{
    if (!mep_site.is_read)
        load();
    mep_site.is_read = true;
    if (!mep_site.problem.text[0])
        return 0;
    *problem = mep_site.problem;
    return -EINVAL;
}

/* What MEP has set for a network library, here or in a parent, is not the user's. */
static bool is_users(const char *variable)
{
    const char *text = getenv(variable);
    const struct mep_site_line *line =
        mep_setting_find(variable) && strncmp(variable, "FI_", 3) != 0 ? NULL : find(variable);
    return text && text[strspn(text, " \t\r\n")] && !(line && !strcmp(text, line->value));
}

static bool is_users_by_any_name(const char *name)
{
    const struct mep_setting *setting = mep_setting_find(name);
    bool found = is_users(name);
    for (int i = 0; setting && i < MEP_MAX_ALIASES && setting->aliases[i]; i++)
        found |= is_users(setting->aliases[i]);
    return found;
}

const struct mep_site_line *mep_site_default(const char *name)
{
    const struct mep_site_line *line = find(name);
    if (!line || !*line->value || is_users_by_any_name(name))
        return NULL;
    for (size_t i = 0; i < sizeof rivals / sizeof *rivals; i++) {
        if (!strcmp(rivals[i][0], own_name(name)) && is_users_by_any_name(rivals[i][1]))
            return NULL;
    }
    return line;
}

const struct mep_site_line *mep_site_line_of(const char *origin)
{
    const struct mep_site_line *line = origin ? find(origin) : NULL;
    return line && line->name == origin ? line : NULL;
}

int mep_site_blame(unsigned number, const char *cause, struct mep_problem *problem)
{
    return mep_problem_set(problem, -EINVAL, "%.180s, line %u: %.310s", mep_site.path, number,
                           cause);
}

void mep_site_export(const char *prefix)
{
    if (mep_site_read(&(struct mep_problem){0}))
        return;
    for (const struct mep_site_line *line = mep_site.lines; line < mep_site.lines + mep_site.count;
         line++) {
        if (!strncmp(line->name, prefix, strlen(prefix)) && !mep_setting_find(line->name) &&
            mep_site_default(line->name))
            setenv(line->name, line->value, 1);
    }
}
