/* What MEP adds to MPICH 4.0.2's interface: the functions and constants of MPI 4.1 and 5.0, with
 * the values of MPICH's ABI. The installed mpi.h includes this file. */
#ifndef MPI_MEP_H_INCLUDED
#define MPI_MEP_H_INCLUDED

#define MPI_BUFFER_AUTOMATIC ((void *)-2)
#define MPI_COMBINER_VALUE_INDEX 20
#define MPI_T_BIND_MPI_SESSION (MPI_T_BIND_MPI_INFO + 1)
#define MPI_T_ERR_NOT_ACCESSIBLE 79
#define MPI_ERR_ERRHANDLER 80
#define MPI_ERR_ABI 81

#undef MPI_INTEGER16
#define MPI_INTEGER16 ((MPI_Datatype)0x4c001032)
#define MPI_LOGICAL1 ((MPI_Datatype)0x4c000147)
#define MPI_LOGICAL2 ((MPI_Datatype)0x4c000248)
#define MPI_LOGICAL4 ((MPI_Datatype)0x4c000449)
#define MPI_LOGICAL8 ((MPI_Datatype)0x4c00084a)
#define MPI_LOGICAL16 ((MPI_Datatype)0x4c00104b)
#define MPI_REAL2 ((MPI_Datatype)0x4c000226)
#define MPI_COMPLEX4 ((MPI_Datatype)0x4c00042e)
#define MPIX_BFLOAT16 ((MPI_Datatype)0x4c00024c)

/* Later releases of MPICH gave the extension's number to the standard's kind. */
#define MPI_COMM_TYPE_RESOURCE_GUIDED 4
#undef MPIX_COMM_TYPE_NEIGHBORHOOD
#define MPIX_COMM_TYPE_NEIGHBORHOOD 5

#ifndef MPICH_SUPPRESS_PROTOTYPES

/* Buffers for sends in buffered mode */
int MPI_Buffer_flush(void) MPICH_API_PUBLIC;
int MPI_Buffer_iflush(MPI_Request *request) MPICH_API_PUBLIC;
int MPI_Comm_attach_buffer(MPI_Comm comm, void *buffer, int size) MPICH_API_PUBLIC;
int MPI_Comm_attach_buffer_c(MPI_Comm comm, void *buffer, MPI_Count size) MPICH_API_PUBLIC;
int MPI_Comm_detach_buffer(MPI_Comm comm, void *buffer_addr, int *size) MPICH_API_PUBLIC;
int MPI_Comm_detach_buffer_c(MPI_Comm comm, void *buffer_addr, MPI_Count *size) MPICH_API_PUBLIC;
int MPI_Comm_flush_buffer(MPI_Comm comm) MPICH_API_PUBLIC;
int MPI_Comm_iflush_buffer(MPI_Comm comm, MPI_Request *request) MPICH_API_PUBLIC;
int MPI_Session_attach_buffer(MPI_Session session, void *buffer, int size) MPICH_API_PUBLIC;
int MPI_Session_attach_buffer_c(MPI_Session session, void *buffer, MPI_Count size) MPICH_API_PUBLIC;
int MPI_Session_detach_buffer(MPI_Session session, void *buffer_addr, int *size) MPICH_API_PUBLIC;
int MPI_Session_detach_buffer_c(MPI_Session session, void *buffer_addr,
                                MPI_Count *size) MPICH_API_PUBLIC;
int MPI_Session_flush_buffer(MPI_Session session) MPICH_API_PUBLIC;
int MPI_Session_iflush_buffer(MPI_Session session, MPI_Request *request) MPICH_API_PUBLIC;
int PMPI_Buffer_flush(void) MPICH_API_PUBLIC;
int PMPI_Buffer_iflush(MPI_Request *request) MPICH_API_PUBLIC;
int PMPI_Comm_attach_buffer(MPI_Comm comm, void *buffer, int size) MPICH_API_PUBLIC;
int PMPI_Comm_attach_buffer_c(MPI_Comm comm, void *buffer, MPI_Count size) MPICH_API_PUBLIC;
int PMPI_Comm_detach_buffer(MPI_Comm comm, void *buffer_addr, int *size) MPICH_API_PUBLIC;
int PMPI_Comm_detach_buffer_c(MPI_Comm comm, void *buffer_addr, MPI_Count *size) MPICH_API_PUBLIC;
int PMPI_Comm_flush_buffer(MPI_Comm comm) MPICH_API_PUBLIC;
int PMPI_Comm_iflush_buffer(MPI_Comm comm, MPI_Request *request) MPICH_API_PUBLIC;
int PMPI_Session_attach_buffer(MPI_Session session, void *buffer, int size) MPICH_API_PUBLIC;
int PMPI_Session_attach_buffer_c(MPI_Session session, void *buffer,
                                 MPI_Count size) MPICH_API_PUBLIC;
int PMPI_Session_detach_buffer(MPI_Session session, void *buffer_addr, int *size) MPICH_API_PUBLIC;
int PMPI_Session_detach_buffer_c(MPI_Session session, void *buffer_addr,
                                 MPI_Count *size) MPICH_API_PUBLIC;
int PMPI_Session_flush_buffer(MPI_Session session) MPICH_API_PUBLIC;
int PMPI_Session_iflush_buffer(MPI_Session session, MPI_Request *request) MPICH_API_PUBLIC;

/* Requests and statuses */
int MPI_Request_get_status_all(int count, const MPI_Request array_of_requests[], int *flag,
                               MPI_Status *array_of_statuses) MPICH_API_PUBLIC;
int MPI_Request_get_status_any(int count, const MPI_Request array_of_requests[], int *indx,
                               int *flag, MPI_Status *status) MPICH_API_PUBLIC;
int MPI_Request_get_status_some(int incount, const MPI_Request array_of_requests[], int *outcount,
                                int array_of_indices[],
                                MPI_Status *array_of_statuses) MPICH_API_PUBLIC;
int MPI_Status_get_error(const MPI_Status *status, int *error) MPICH_API_PUBLIC;
int MPI_Status_get_source(const MPI_Status *status, int *source) MPICH_API_PUBLIC;
int MPI_Status_get_tag(const MPI_Status *status, int *tag) MPICH_API_PUBLIC;
int MPI_Status_set_error(MPI_Status *status, int error) MPICH_API_PUBLIC;
int MPI_Status_set_source(MPI_Status *status, int source) MPICH_API_PUBLIC;
int MPI_Status_set_tag(MPI_Status *status, int tag) MPICH_API_PUBLIC;
int MPI_Status_set_elements_c(MPI_Status *status, MPI_Datatype datatype,
                              MPI_Count count) MPICH_API_PUBLIC;
int PMPI_Request_get_status_all(int count, const MPI_Request array_of_requests[], int *flag,
                                MPI_Status *array_of_statuses) MPICH_API_PUBLIC;
int PMPI_Request_get_status_any(int count, const MPI_Request array_of_requests[], int *indx,
                                int *flag, MPI_Status *status) MPICH_API_PUBLIC;
int PMPI_Request_get_status_some(int incount, const MPI_Request array_of_requests[], int *outcount,
                                 int array_of_indices[],
                                 MPI_Status *array_of_statuses) MPICH_API_PUBLIC;
int PMPI_Status_get_error(const MPI_Status *status, int *error) MPICH_API_PUBLIC;
int PMPI_Status_get_source(const MPI_Status *status, int *source) MPICH_API_PUBLIC;
int PMPI_Status_get_tag(const MPI_Status *status, int *tag) MPICH_API_PUBLIC;
int PMPI_Status_set_error(MPI_Status *status, int error) MPICH_API_PUBLIC;
int PMPI_Status_set_source(MPI_Status *status, int source) MPICH_API_PUBLIC;
int PMPI_Status_set_tag(MPI_Status *status, int tag) MPICH_API_PUBLIC;
int PMPI_Status_set_elements_c(MPI_Status *status, MPI_Datatype datatype,
                               MPI_Count count) MPICH_API_PUBLIC;

/* Error codes, datatypes and hardware */
int MPI_Remove_error_class(int errorclass) MPICH_API_PUBLIC;
int MPI_Remove_error_code(int errorcode) MPICH_API_PUBLIC;
int MPI_Remove_error_string(int errorcode) MPICH_API_PUBLIC;
int MPI_Type_get_value_index(MPI_Datatype value_type, MPI_Datatype index_type,
                             MPI_Datatype *pair_type) MPICH_API_PUBLIC;
int MPI_Get_hw_resource_info(MPI_Info *hw_info) MPICH_API_PUBLIC;
int PMPI_Remove_error_class(int errorclass) MPICH_API_PUBLIC;
int PMPI_Remove_error_code(int errorcode) MPICH_API_PUBLIC;
int PMPI_Remove_error_string(int errorcode) MPICH_API_PUBLIC;
int PMPI_Type_get_value_index(MPI_Datatype value_type, MPI_Datatype index_type,
                              MPI_Datatype *pair_type) MPICH_API_PUBLIC;
int PMPI_Get_hw_resource_info(MPI_Info *hw_info) MPICH_API_PUBLIC;

/* The ABI */
int MPI_Abi_get_version(int *abi_major, int *abi_minor) MPICH_API_PUBLIC;
int MPI_Abi_get_info(MPI_Info *info) MPICH_API_PUBLIC;
int MPI_Abi_get_fortran_info(MPI_Info *info) MPICH_API_PUBLIC;
int MPI_Abi_set_fortran_info(MPI_Info info) MPICH_API_PUBLIC;
int MPI_Abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false,
                                 int *is_set) MPICH_API_PUBLIC;
int MPI_Abi_set_fortran_booleans(int logical_size, void *logical_true,
                                 void *logical_false) MPICH_API_PUBLIC;
int PMPI_Abi_get_version(int *abi_major, int *abi_minor) MPICH_API_PUBLIC;
int PMPI_Abi_get_info(MPI_Info *info) MPICH_API_PUBLIC;
int PMPI_Abi_get_fortran_info(MPI_Info *info) MPICH_API_PUBLIC;
int PMPI_Abi_set_fortran_info(MPI_Info info) MPICH_API_PUBLIC;
int PMPI_Abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false,
                                  int *is_set) MPICH_API_PUBLIC;
int PMPI_Abi_set_fortran_booleans(int logical_size, void *logical_true,
                                  void *logical_false) MPICH_API_PUBLIC;

/* Handles as integers */
int MPI_Comm_toint(MPI_Comm comm) MPICH_API_PUBLIC;
MPI_Comm MPI_Comm_fromint(int comm) MPICH_API_PUBLIC;
int MPI_Errhandler_toint(MPI_Errhandler errhandler) MPICH_API_PUBLIC;
MPI_Errhandler MPI_Errhandler_fromint(int errhandler) MPICH_API_PUBLIC;
int MPI_File_toint(MPI_File file) MPICH_API_PUBLIC;
MPI_File MPI_File_fromint(int file) MPICH_API_PUBLIC;
int MPI_Group_toint(MPI_Group group) MPICH_API_PUBLIC;
MPI_Group MPI_Group_fromint(int group) MPICH_API_PUBLIC;
int MPI_Info_toint(MPI_Info info) MPICH_API_PUBLIC;
MPI_Info MPI_Info_fromint(int info) MPICH_API_PUBLIC;
int MPI_Message_toint(MPI_Message message) MPICH_API_PUBLIC;
MPI_Message MPI_Message_fromint(int message) MPICH_API_PUBLIC;
int MPI_Op_toint(MPI_Op op) MPICH_API_PUBLIC;
MPI_Op MPI_Op_fromint(int op) MPICH_API_PUBLIC;
int MPI_Request_toint(MPI_Request request) MPICH_API_PUBLIC;
MPI_Request MPI_Request_fromint(int request) MPICH_API_PUBLIC;
int MPI_Session_toint(MPI_Session session) MPICH_API_PUBLIC;
MPI_Session MPI_Session_fromint(int session) MPICH_API_PUBLIC;
int MPI_Type_toint(MPI_Datatype datatype) MPICH_API_PUBLIC;
MPI_Datatype MPI_Type_fromint(int datatype) MPICH_API_PUBLIC;
int MPI_Win_toint(MPI_Win win) MPICH_API_PUBLIC;
MPI_Win MPI_Win_fromint(int win) MPICH_API_PUBLIC;
int PMPI_Comm_toint(MPI_Comm comm) MPICH_API_PUBLIC;
MPI_Comm PMPI_Comm_fromint(int comm) MPICH_API_PUBLIC;
int PMPI_Errhandler_toint(MPI_Errhandler errhandler) MPICH_API_PUBLIC;
MPI_Errhandler PMPI_Errhandler_fromint(int errhandler) MPICH_API_PUBLIC;
int PMPI_File_toint(MPI_File file) MPICH_API_PUBLIC;
MPI_File PMPI_File_fromint(int file) MPICH_API_PUBLIC;
int PMPI_Group_toint(MPI_Group group) MPICH_API_PUBLIC;
MPI_Group PMPI_Group_fromint(int group) MPICH_API_PUBLIC;
int PMPI_Info_toint(MPI_Info info) MPICH_API_PUBLIC;
MPI_Info PMPI_Info_fromint(int info) MPICH_API_PUBLIC;
int PMPI_Message_toint(MPI_Message message) MPICH_API_PUBLIC;
MPI_Message PMPI_Message_fromint(int message) MPICH_API_PUBLIC;
int PMPI_Op_toint(MPI_Op op) MPICH_API_PUBLIC;
MPI_Op PMPI_Op_fromint(int op) MPICH_API_PUBLIC;
int PMPI_Request_toint(MPI_Request request) MPICH_API_PUBLIC;
MPI_Request PMPI_Request_fromint(int request) MPICH_API_PUBLIC;
int PMPI_Session_toint(MPI_Session session) MPICH_API_PUBLIC;
MPI_Session PMPI_Session_fromint(int session) MPICH_API_PUBLIC;
int PMPI_Type_toint(MPI_Datatype datatype) MPICH_API_PUBLIC;
MPI_Datatype PMPI_Type_fromint(int datatype) MPICH_API_PUBLIC;
int PMPI_Win_toint(MPI_Win win) MPICH_API_PUBLIC;
MPI_Win PMPI_Win_fromint(int win) MPICH_API_PUBLIC;

/* These are also macros, which the parentheses keep from expanding. */
MPI_Fint(MPI_Comm_c2f)(MPI_Comm comm) MPICH_API_PUBLIC;
MPI_Comm(MPI_Comm_f2c)(MPI_Fint comm) MPICH_API_PUBLIC;
MPI_Fint(MPI_Errhandler_c2f)(MPI_Errhandler errhandler) MPICH_API_PUBLIC;
MPI_Errhandler(MPI_Errhandler_f2c)(MPI_Fint errhandler) MPICH_API_PUBLIC;
MPI_Fint(MPI_Group_c2f)(MPI_Group group) MPICH_API_PUBLIC;
MPI_Group(MPI_Group_f2c)(MPI_Fint group) MPICH_API_PUBLIC;
MPI_Fint(MPI_Info_c2f)(MPI_Info info) MPICH_API_PUBLIC;
MPI_Info(MPI_Info_f2c)(MPI_Fint info) MPICH_API_PUBLIC;
MPI_Fint(MPI_Message_c2f)(MPI_Message message) MPICH_API_PUBLIC;
MPI_Message(MPI_Message_f2c)(MPI_Fint message) MPICH_API_PUBLIC;
MPI_Fint(MPI_Op_c2f)(MPI_Op op) MPICH_API_PUBLIC;
MPI_Op(MPI_Op_f2c)(MPI_Fint op) MPICH_API_PUBLIC;
MPI_Fint(MPI_Request_c2f)(MPI_Request request) MPICH_API_PUBLIC;
MPI_Request(MPI_Request_f2c)(MPI_Fint request) MPICH_API_PUBLIC;
MPI_Fint(MPI_Session_c2f)(MPI_Session session) MPICH_API_PUBLIC;
MPI_Session(MPI_Session_f2c)(MPI_Fint session) MPICH_API_PUBLIC;
MPI_Fint(MPI_Type_c2f)(MPI_Datatype datatype) MPICH_API_PUBLIC;
MPI_Datatype(MPI_Type_f2c)(MPI_Fint datatype) MPICH_API_PUBLIC;
MPI_Fint(MPI_Win_c2f)(MPI_Win win) MPICH_API_PUBLIC;
MPI_Win(MPI_Win_f2c)(MPI_Fint win) MPICH_API_PUBLIC;
MPI_Fint(PMPI_Comm_c2f)(MPI_Comm comm) MPICH_API_PUBLIC;
MPI_Comm(PMPI_Comm_f2c)(MPI_Fint comm) MPICH_API_PUBLIC;
MPI_Fint(PMPI_Errhandler_c2f)(MPI_Errhandler errhandler) MPICH_API_PUBLIC;
MPI_Errhandler(PMPI_Errhandler_f2c)(MPI_Fint errhandler) MPICH_API_PUBLIC;
MPI_Fint(PMPI_Group_c2f)(MPI_Group group) MPICH_API_PUBLIC;
MPI_Group(PMPI_Group_f2c)(MPI_Fint group) MPICH_API_PUBLIC;
MPI_Fint(PMPI_Info_c2f)(MPI_Info info) MPICH_API_PUBLIC;
MPI_Info(PMPI_Info_f2c)(MPI_Fint info) MPICH_API_PUBLIC;
MPI_Fint(PMPI_Message_c2f)(MPI_Message message) MPICH_API_PUBLIC;
MPI_Message(PMPI_Message_f2c)(MPI_Fint message) MPICH_API_PUBLIC;
MPI_Fint(PMPI_Op_c2f)(MPI_Op op) MPICH_API_PUBLIC;
MPI_Op(PMPI_Op_f2c)(MPI_Fint op) MPICH_API_PUBLIC;
MPI_Fint(PMPI_Request_c2f)(MPI_Request request) MPICH_API_PUBLIC;
MPI_Request(PMPI_Request_f2c)(MPI_Fint request) MPICH_API_PUBLIC;
MPI_Fint(PMPI_Session_c2f)(MPI_Session session) MPICH_API_PUBLIC;
MPI_Session(PMPI_Session_f2c)(MPI_Fint session) MPICH_API_PUBLIC;
MPI_Fint(PMPI_Type_c2f)(MPI_Datatype datatype) MPICH_API_PUBLIC;
MPI_Datatype(PMPI_Type_f2c)(MPI_Fint datatype) MPICH_API_PUBLIC;
MPI_Fint(PMPI_Win_c2f)(MPI_Win win) MPICH_API_PUBLIC;
MPI_Win(PMPI_Win_f2c)(MPI_Fint win) MPICH_API_PUBLIC;

/* Extensions of later releases of MPICH */
int MPIX_Comm_get_failed(MPI_Comm comm, MPI_Group *failedgrp) MPICH_API_PUBLIC;
int MPIX_Comm_test_threadcomm(MPI_Comm comm, int *flag) MPICH_API_PUBLIC;
int MPIX_Info_set_hex(MPI_Info info, const char *key, const void *value,
                      int value_size) MPICH_API_PUBLIC;
int MPIX_Request_is_complete(MPI_Request request) MPICH_API_PUBLIC;
int PMPIX_Comm_get_failed(MPI_Comm comm, MPI_Group *failedgrp) MPICH_API_PUBLIC;
int PMPIX_Comm_test_threadcomm(MPI_Comm comm, int *flag) MPICH_API_PUBLIC;
int PMPIX_Info_set_hex(MPI_Info info, const char *key, const void *value,
                       int value_size) MPICH_API_PUBLIC;
int PMPIX_Request_is_complete(MPI_Request request) MPICH_API_PUBLIC;

#endif
#endif
