#include "profile/output.h"

#include "util/settings.h"
#include "util/system.h"
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file's path is its stem and its suffix, with a number between them if that is taken. */
struct place {
    char stem[2 * PATH_MAX];
    const char *suffix;
    bool replaces; /* a file that is there, and so needs no number */
};

static const struct output_format {
    enum mep_stats setting;
    const char *suffix;
    mep_report_fn *render;
} forms[] = {{MEP_STATS_IPM, ".ipm", mep_report_text},
             {MEP_STATS_JSON, ".json", mep_report_json},
             {MEP_STATS_HTML, ".html", mep_report_html}};
enum { FORM_COUNT = sizeof forms / sizeof *forms };

static char directory[PATH_MAX + 1]; /* the first one, with a slash */
static const char *job_mark;

static bool is_wanted(const struct output_format *form)
{
    return mep_settings.stats == form->setting || mep_settings.stats == MEP_STATS_ALL;
}

/* /dev/stdout and the like: to open one anew could empty the file that holds the job's output. */
static FILE *standard_stream(const char *path)
{
    FILE *streams[] = {stdout, stderr};
    struct stat file, stream;
    for (int i = 0; i < 2 && !stat(path, &file); i++) {
        if (!fstat(fileno(streams[i]), &stream) && stream.st_dev == file.st_dev &&
            stream.st_ino == file.st_ino)
            return streams[i];
    }
    return NULL;
}

static struct place usual_place(const struct output_format *form)
{
    struct place place = {.suffix = form->suffix};
    snprintf(place.stem, sizeof place.stem, "%sstats%s", directory, job_mark);
    return place;
}

static struct place asked_place(const struct output_format *form)
{
    const char *path = mep_settings.stats_file, *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path, *dot = *name ? strrchr(name + 1, '.') : NULL;
    const char *end = dot ? dot : name + strlen(name);
    /* A device takes all forms, and those of spawned jobs too, one after another. */
    struct stat status;
    bool device = standard_stream(path) || (!stat(path, &status) && S_ISCHR(status.st_mode));
    struct place place = {.suffix =
                              mep_settings.stats == MEP_STATS_ALL && !device ? form->suffix : end,
                          .replaces = !*job_mark || device};
    snprintf(place.stem, sizeof place.stem, "%s%.*s%s", *path == '/' ? "" : directory,
             (int)(end - path), path, device ? "" : job_mark);
    return place;
}

/* Returns a stream or, with errno set, NULL. Either way `path` is the file that it tried. */
static FILE *open_place(const struct place *place, char **path)
{
    for (unsigned number = 1;; number++) {
        char mark[16] = "";
        if (number > 1)
            snprintf(mark, sizeof mark, "(%u)", number);
        size_t room = strlen(place->stem) + sizeof mark + strlen(place->suffix);
        snprintf(*path = mep_alloc(room), room, "%s%s%s", place->stem, mark, place->suffix);
        FILE *file = place->replaces ? standard_stream(*path) : NULL;
        if (file || (file = fopen(*path, place->replaces ? "we" : "wxe")) || errno != EEXIST)
            return file;
        free(*path);
    }
}

/* Returns 0 or an errno, and changes no file. */
static int try_place(struct place place, char **path)
{
    size_t room = strlen(place.stem) + strlen(place.suffix) + 1;
    snprintf(*path = mep_alloc(room), room, "%s%s", place.stem, place.suffix);
    struct stat status;
    if (place.replaces && standard_stream(*path))
        return 0;
    if (place.replaces && !lstat(*path, &status)) {
        /* A link may lead to a file that is yet to be made. */
        if (stat(*path, &status))
            return errno == ENOENT ? 0 : errno;
        return S_ISDIR(status.st_mode) ? EISDIR : access(*path, W_OK) ? errno : 0;
    }
    free(*path);
    place.replaces = false;
    FILE *file = open_place(&place, path);
    if (!file)
        return errno;
    fclose(file);
    unlink(*path);
    return 0;
}

static void warn_if_unwritable(const struct output_format *form)
{
    char *asked = NULL, *usual;
    int asked_error = mep_settings.stats_file ? try_place(asked_place(form), &asked) : 0;
    if (!asked || asked_error) {
        int usual_error = try_place(usual_place(form), &usual);
        if (asked)
            mep_say("%s: cannot write %.200s: %s; the profile will go to %.200s",
                    mep_setting_origin(&mep_settings, "MEP_STATS_FILE"), asked,
                    strerror(asked_error), usual_error ? "standard error" : usual);
        else if (usual_error)
            mep_say("cannot write %.200s: %s; the profile will go to standard error unless "
                    "MEP_STATS_FILE names another file",
                    usual, strerror(usual_error));
        free(usual);
    }
    free(asked);
}

void mep_output_plan(bool spawned)
{
    job_mark = spawned ? "-spawned" : "";
    if (getcwd(directory, PATH_MAX))
        directory[strlen(directory)] = '/';
    for (const struct output_format *form = forms; form < forms + FORM_COUNT; form++) {
        if (is_wanted(form))
            warn_if_unwritable(form);
    }
}

static bool write_to(struct place place, const struct output_format *form,
                     const struct mep_report *report)
{
    char *path;
    FILE *file = open_place(&place, &path);
    int error = file ? 0 : errno;
    bool standard = file == stdout || file == stderr;
    if (file) {
        form->render(file, report);
        if (fflush(file) || ferror(file))
            error = errno ? errno : EIO;
        if (!standard && fclose(file) && !error)
            error = errno;
        if (error && !place.replaces)
            unlink(path);
    }
    if (error)
        mep_say("cannot write the profile to %.400s: %s", path, strerror(error));
    else if (!standard)
        mep_say("the profile is in %s", path);
    free(path);
    return !error;
}

void mep_output_write(const struct mep_report *report)
{
    /* The program may have chosen a locale that writes 0,5. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), users = uselocale(plain);
    for (const struct output_format *form = forms; form < forms + FORM_COUNT; form++) {
        if (is_wanted(form) &&
            !(mep_settings.stats_file && write_to(asked_place(form), form, report)) &&
            !write_to(usual_place(form), form, report))
            form->render(stderr, report);
    }
    uselocale(users);
    if (plain)
        freelocale(plain);
}
