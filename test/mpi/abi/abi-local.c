/* The functions of MPI 4.1 and 5.0 that concern one process: statuses, handles, pairs, the ABI.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/raised.h"

#define SELF MPI_COMM_SELF

/* The parentheses reach the functions behind mpi.h's macros. */
#define expect_conversions(kind, handle)                                                           \
    do {                                                                                           \
        expect(MPI_##kind##_fromint(PMPI_##kind##_toint(handle)) == (handle), true);               \
        expect(PMPI_##kind##_fromint(MPI_##kind##_toint(handle)) == (handle), true);               \
        expect((MPI_##kind##_c2f)(handle), MPI_##kind##_c2f(handle));                              \
        expect((MPI_##kind##_f2c)((PMPI_##kind##_c2f)(handle)) == (handle), true);                 \
        expect((PMPI_##kind##_f2c)(MPI_##kind##_c2f(handle)) == (handle), true);                   \
    } while (0)

static void handles(void)
{
    MPI_Comm comm = duplicate(SELF);
    MPI_File file;
    MPI_File_open(SELF, "local.data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    expect_conversions(Comm, comm);
    expect_conversions(Errhandler, MPI_ERRORS_RETURN);
    expect_conversions(File, file);
    expect_conversions(File, MPI_FILE_NULL);
    expect_conversions(Group, MPI_GROUP_EMPTY);
    expect_conversions(Info, MPI_INFO_ENV);
    expect_conversions(Message, MPI_MESSAGE_NO_PROC);
    expect_conversions(Op, MPI_SUM);
    expect_conversions(Request, MPI_REQUEST_NULL);
    expect_conversions(Session, MPI_SESSION_NULL);
    expect_conversions(Type, MPI_DOUBLE_INT);
    expect_conversions(Win, MPI_WIN_NULL);
    MPI_File_close(&file);
    MPI_Comm_free(&comm);
}

static void statuses(void)
{
    const MPI_Count many = 5000000000;
    MPI_Status status = {0}, back;
    MPI_F08_status f08, other_f08;
    MPI_Fint f[MPI_F_STATUS_SIZE];
    int value;
    MPI_Status_set_cancelled(&status, true);
    MPI_Status_set_source(&status, 3);
    MPI_Status_set_tag(&status, 4);
    MPI_Status_set_error(&status, MPI_ERR_IO);
    MPI_Status_set_elements_c(&status, MPI_SHORT, many);
    expect_status(&status, 3, 4, many * 2);

    MPI_Status_c2f08(&status, &f08);
    MPI_Status_f082f(&f08, f);
    expect(f[MPI_F_SOURCE] == 3 && f[MPI_F_TAG] == 4 && f[MPI_F_ERROR] == MPI_ERR_IO, true);
    MPI_Status_f2f08(f, &other_f08);
    MPI_Status_f082c(&other_f08, &back);
    expect_status(&back, 3, 4, many * 2);
    expect(was_cancelled(&back), true);
    expect(MPI_Status_get_source(&back, &value) ? -1 : value, 3);
    expect(MPI_Status_get_tag(&back, &value) ? -1 : value, 4);
    expect(MPI_Status_get_error(&back, &value) ? -1 : value, MPI_ERR_IO);

    expect_raised(MPI_Status_get_tag(NULL, &value), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Status_get_error(&status, NULL), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Status_set_source(MPI_STATUS_IGNORE, 0), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Status_c2f08(MPI_STATUS_IGNORE, &f08), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Status_f082f(&f08, NULL), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Status_set_elements_c(&status, MPI_INT, -1), MPI_ERR_COUNT, SELF);
    expect_raised(MPI_Status_set_elements_c(&status, MPI_INT, INT64_MAX), MPI_ERR_COUNT, SELF);
    expect_raised(MPI_Status_set_elements_c(&status, MPI_DATATYPE_NULL, 1), MPI_ERR_TYPE, SELF);
}

static MPI_Datatype pair_of(MPI_Datatype value, MPI_Datatype index)
{
    MPI_Datatype pair = MPI_BYTE;
    expect(MPI_Type_get_value_index(value, index, &pair), MPI_SUCCESS);
    return pair;
}

static void pairs(void)
{
    MPI_Datatype pair;
    expect(pair_of(MPI_FLOAT, MPI_INT), MPI_FLOAT_INT);
    expect(pair_of(MPI_DOUBLE, MPI_INT), MPI_DOUBLE_INT);
    expect(pair_of(MPI_LONG_DOUBLE, MPI_INT), MPI_LONG_DOUBLE_INT);
    expect(pair_of(MPI_SHORT, MPI_INT), MPI_SHORT_INT);
    expect(pair_of(MPI_INT, MPI_INT), MPI_2INT);
    expect(pair_of(MPI_LONG, MPI_INT), MPI_LONG_INT);
    expect(pair_of(MPI_REAL, MPI_REAL), MPI_2REAL);
    expect(pair_of(MPI_DOUBLE, MPI_FLOAT_INT), MPI_DATATYPE_NULL);
    expect_raised(MPI_Type_get_value_index(MPI_DATATYPE_NULL, MPI_INT, &pair), MPI_ERR_TYPE, SELF);
    expect_raised(MPI_Type_get_value_index(MPI_INT, MPI_SUM, &pair), MPI_ERR_TYPE, SELF);
    expect_raised(MPI_Type_get_value_index(MPI_INT, MPI_INT, NULL), MPI_ERR_ARG, SELF);
}

static bool says(MPI_Info info, const char *key, const char *expected)
{
    char value[MPI_MAX_INFO_VAL + 1];
    int found;
    MPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &found);
    return found && strcmp(value, expected) == 0;
}

static void abi_answers(void)
{
    int major, minor, known;
    int16_t yes[2] = {7, 7}, no[2] = {7, 7};
    MPI_Info info;
    MPI_Abi_get_version(&major, &minor);
    expect(major == -1 && minor == -1, true);
    MPI_Abi_get_info(&info);
    expect(says(info, "mpi_aint_size", "8") && says(info, "mpi_count_size", "8") &&
               says(info, "mpi_offset_size", "8"),
           true);
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_info(&info);
    expect(says(info, "mpi_integer_size", "4") && says(info, "mpi_real8_supported", "true") &&
               says(info, "mpi_real2_supported", "true"),
           true);
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_booleans(2, yes, no, &known);
    expect(known && yes[0] == 1 && no[0] == 0 && yes[1] == 7 && no[1] == 7, true);
}

static void abi_refusals(void)
{
    int yes = 1, no = 0, known, length;
    char text[MPI_MAX_ERROR_STRING];
    expect_raised(MPI_Abi_set_fortran_info(MPI_INFO_ENV), MPI_ERR_ABI, SELF);
    expect_raised(MPI_Abi_set_fortran_booleans(4, &yes, &no), MPI_ERR_ABI, SELF);
    expect_raised(MPI_Abi_set_fortran_info(MPI_INFO_NULL), MPI_ERR_INFO, SELF);
    expect_raised(MPI_Abi_get_fortran_booleans(3, &yes, &no, &known), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Abi_get_fortran_booleans(4, NULL, &no, &known), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Abi_get_version(&yes, NULL), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Abi_get_info(NULL), MPI_ERR_ARG, SELF);
    MPI_Error_string(MPI_ERR_ABI, text, &length);
    expect(strstr(text, "ABI") != NULL, true);
}

/* No header of MEP's declares these. */
int MPIX_Stream_create(MPI_Info info, int *stream);
int MPIX_Isend_enqueue(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                       MPI_Comm comm, MPI_Request *request);

static void extensions(void)
{
    const int unsupported = MPI_ERR_UNSUPPORTED_OPERATION;
    MPI_Comm comm = duplicate(SELF), shrunk;
    MPI_Request request;
    MPI_Group failed;
    MPI_Info info;
    int flag = true;
    expect_raised(MPIX_Stream_create(MPI_INFO_NULL, &flag), unsupported, SELF);
    expect_raised(MPIX_Isend_enqueue(&flag, 1, MPI_INT, 0, 0, comm, &request), unsupported, comm);
    expect_raised(MPIX_Comm_revoke(comm), unsupported, comm);
    expect_raised(MPIX_Comm_shrink(comm, &shrunk), unsupported, comm);
    expect_raised(MPIX_Comm_agree(comm, &flag), unsupported, comm);
    expect_raised(MPIX_Comm_failure_ack(comm), unsupported, comm);
    expect_raised(MPIX_Comm_failure_get_acked(comm, &failed), unsupported, comm);

    MPIX_Comm_test_threadcomm(comm, &flag);
    expect(flag, false);
    MPIX_Comm_get_failed(comm, &failed);
    expect(failed, MPI_GROUP_EMPTY);
    MPI_Group_free(&failed);
    MPI_Info_create(&info);
    MPIX_Info_set_hex(info, "key", "\x0a\xf1", 2);
    expect(says(info, "key", "0AF1"), true);
    expect_raised(MPIX_Info_set_hex(info, "key", noise, KIB), MPI_ERR_INFO_VALUE, SELF);
    MPI_Info_free(&info);
    MPI_Comm_free(&comm);
}

int main(void)
{
    int version, subversion;
    abi_answers();
    start(MPI_THREAD_SINGLE);
    note_errors_of(SELF);
    MPI_Get_version(&version, &subversion);
    expect(version == 5 && subversion == 0 && MPI_VERSION == 5 && MPI_SUBVERSION == 0, true);
    handles();
    statuses();
    pairs();
    abi_answers();
    abi_refusals();
    extensions();
    expect(raised_count, 0);
    return MPI_Finalize();
}
