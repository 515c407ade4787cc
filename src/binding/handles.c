/* Conversions between handles and integers. All handles but a file's are integers already. */
#include "binding/call.h"

#define CONVERSION(name, from, to)                                                                 \
    MEP_PROFILED(name);                                                                            \
    to(P##name)(from handle)                                                                       \
    {                                                                                              \
        return handle;                                                                             \
    }

#define CONVERSIONS(kind, type)                                                                    \
    CONVERSION(MPI_##kind##_toint, type, int)                                                      \
    CONVERSION(MPI_##kind##_fromint, int, type)                                                    \
    CONVERSION(MPI_##kind##_c2f, type, MPI_Fint)                                                   \
    CONVERSION(MPI_##kind##_f2c, MPI_Fint, type)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
CONVERSIONS(Comm, MPI_Comm)
CONVERSIONS(Errhandler, MPI_Errhandler)
CONVERSIONS(Group, MPI_Group)
CONVERSIONS(Info, MPI_Info)
CONVERSIONS(Message, MPI_Message)
CONVERSIONS(Op, MPI_Op)
CONVERSIONS(Request, MPI_Request)
CONVERSIONS(Session, MPI_Session)
CONVERSIONS(Type, MPI_Datatype)
CONVERSIONS(Win, MPI_Win)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

MEP_PROFILED(MPI_File_toint);
int PMPI_File_toint(MPI_File file)
{
    return PMPI_File_c2f(file);
}

MEP_PROFILED(MPI_File_fromint);
MPI_File PMPI_File_fromint(int file)
{
    return PMPI_File_f2c(file);
}
