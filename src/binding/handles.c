/* Conversions between handles and integers. All handles but a file's are integers already. */
#include "binding/call.h"

#define CONVERSION(name, from, to, handle)                                                         \
    MEP_PROFILED(name);                                                                            \
    to(P##name)(from handle)                                                                       \
    {                                                                                              \
        return handle;                                                                             \
    }

#define CONVERSIONS(kind, type, handle)                                                            \
    CONVERSION(MPI_##kind##_toint, type, int, handle)                                              \
    CONVERSION(MPI_##kind##_fromint, int, type, handle)                                            \
    CONVERSION(MPI_##kind##_c2f, type, MPI_Fint, handle)                                           \
    CONVERSION(MPI_##kind##_f2c, MPI_Fint, type, handle)

CONVERSIONS(Comm, MPI_Comm, comm)
CONVERSIONS(Errhandler, MPI_Errhandler, errhandler)
CONVERSIONS(Group, MPI_Group, group)
CONVERSIONS(Info, MPI_Info, info)
CONVERSIONS(Message, MPI_Message, message)
CONVERSIONS(Op, MPI_Op, op)
CONVERSIONS(Request, MPI_Request, request)
CONVERSIONS(Session, MPI_Session, session)
CONVERSIONS(Type, MPI_Datatype, datatype)
CONVERSIONS(Win, MPI_Win, win)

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
