/* Settings are control variables of MPI_T, and can be written until MPI starts.
 * ranks: 2
 * env: I_MPI_THREAD_MAX=5 MEP_WAIT=sleep
 * configurations: shm
 */
#include "../../support/check.h"

enum { TEXT_BYTES = 4096 };

static MPI_T_cvar_handle handle_of(const char *name)
{
    int index, count;
    MPI_T_cvar_handle handle;
    expect(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    expect(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count), MPI_SUCCESS);
    expect(count > 0 && count <= TEXT_BYTES, true);
    return handle;
}

static bool reads(const char *name, const char *expected)
{
    char value[TEXT_BYTES];
    MPI_T_cvar_handle handle = handle_of(name);
    expect(MPI_T_cvar_read(handle, value), MPI_SUCCESS);
    MPI_T_cvar_handle_free(&handle);
    return !strcmp(value, expected);
}

static int write_to(const char *name, const char *value)
{
    MPI_T_cvar_handle handle = handle_of(name);
    int error = MPI_T_cvar_write(handle, value);
    MPI_T_cvar_handle_free(&handle);
    return error;
}

static int scope_of(int index)
{
    char name[TEXT_BYTES], description[TEXT_BYTES], value[TEXT_BYTES];
    int name_bytes = sizeof name, description_bytes = sizeof description, verbosity, bind, scope;
    MPI_Datatype type;
    MPI_T_enum choices;
    expect(MPI_T_cvar_get_info(index, name, &name_bytes, &verbosity, &type, &choices, description,
                               &description_bytes, &bind, &scope),
           MPI_SUCCESS);
    expect(type, MPI_CHAR);
    expect(choices == MPI_T_ENUM_NULL, true);
    expect(description_bytes > 1, true);
    MPI_T_cvar_handle handle = handle_of(name);
    expect(MPI_T_cvar_read(handle, value), MPI_SUCCESS);
    MPI_T_cvar_handle_free(&handle);
    return scope;
}

static void check_category(void)
{
    int category, count, indices[1000], fabrics;
    expect(MPI_T_category_get_index("MEP", &category), MPI_SUCCESS);
    MPI_T_category_get_info(category, NULL, NULL, NULL, NULL, &count, NULL, NULL);
    expect(count > 20 && count <= LENGTH(indices), true);
    MPI_T_category_get_cvars(category, count, indices);
    for (int i = 0; i < count; i++)
        scope_of(indices[i]);
    MPI_T_cvar_get_index("MEP_FABRICS", &fabrics);
    expect(scope_of(fabrics), MPI_T_SCOPE_ALL_EQ);
}

int main(void)
{
    int provided, found;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    check_category();
    expect(reads("MEP_ENDPOINTS", "5"), true);
    expect(write_to("MEP_ENDPOINTS", "65"), MPI_T_ERR_INVALID);
    expect(reads("MEP_ENDPOINTS", "5"), true);
    expect(write_to("I_MPI_THREAD_MAX", "272"), MPI_SUCCESS);
    expect(reads("MEP_ENDPOINTS", "64"), true);
    expect(write_to("MEP_ENDPOINTS", " 3 "), MPI_SUCCESS);
    expect(write_to("MEP_PIN_DOMAIN", "off"), MPI_T_ERR_CVAR_SET_NEVER);
    expect(write_to("MEP_WAIT", "spin"), MPI_SUCCESS);
    expect(write_to("MEP_WAIT", ""), MPI_SUCCESS);
    /* A tool may come and go, before, during and after MPI's own life. */
    MPI_T_finalize();

    start(MPI_THREAD_MULTIPLE);
    char endpoints[8];
    MPI_Info info;
    MPI_Comm_get_info(MPI_COMM_WORLD, &info);
    MPI_Info_get(info, "mep_endpoints", sizeof endpoints - 1, endpoints, &found);
    MPI_Info_free(&info);
    expect(found && !strcmp(endpoints, "3"), true);

    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    expect(write_to("MEP_ENDPOINTS", "4"), MPI_T_ERR_CVAR_SET_NEVER);
    expect(reads("I_MPI_THREAD_MAX", "3"), true);
    expect(write_to("MPIR_CVAR_NAMESERV_FILE_PUBDIR", "/nowhere"), MPI_SUCCESS);
    expect(reads("MPIR_CVAR_NAMESERV_FILE_PUBDIR", "/nowhere"), true);
    MPI_T_finalize();
    MPI_Finalize();

    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    expect(reads("MEP_WAIT", "sleep"), true);
    return MPI_T_finalize();
}
