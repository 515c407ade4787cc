/* Puts adapter/gpu/files.c between MPI-IO's entry points and ROMIO's drivers, which then see only
 * host memory. */
#ifndef MEP_GPU_FILES_H
#define MEP_GPU_FILES_H

struct mep_file_access;

/* Returns NULL for host memory. Otherwise `*buffer` now names a copy of the data. */
struct mep_file_access *mep_hook_gpu_file_begin(void **buffer, MPI_Aint count, MPI_Datatype type,
                                                int reading);
/* `request` is NULL if the access has ended. */
void mep_hook_gpu_file_end(struct mep_file_access *access, const MPI_Request *request, int error);

#define MEP_FILE_ACCESS(call, reading, request, file, buffer, count, type, pointer, at, out,       \
                        error)                                                                     \
    do {                                                                                           \
        void *mep_host = (void *)(buffer);                                                         \
        struct mep_file_access *mep_access =                                                       \
            mep_hook_gpu_file_begin(&mep_host, count, type, reading);                              \
        (file)->fns->ADIOI_xxx_##call(file, mep_host, count, type, pointer, at, out, error);       \
        if (mep_access)                                                                            \
            mep_hook_gpu_file_end(mep_access, request, *(error));                                  \
    } while (0)

#define MEP_FILE_START(call, reading, file, buffer, count, type, pointer, at, out, error)          \
    MEP_FILE_ACCESS(call, reading, out, file, buffer, count, type, pointer, at, out, error)

#undef ADIO_ReadContig
#define ADIO_ReadContig(...) MEP_FILE_ACCESS(ReadContig, 1, NULL, __VA_ARGS__)
#undef ADIO_WriteContig
#define ADIO_WriteContig(...) MEP_FILE_ACCESS(WriteContig, 0, NULL, __VA_ARGS__)
#undef ADIO_IreadContig
#define ADIO_IreadContig(...) MEP_FILE_START(IreadContig, 1, __VA_ARGS__)
#undef ADIO_IwriteContig
#define ADIO_IwriteContig(...) MEP_FILE_START(IwriteContig, 0, __VA_ARGS__)
#undef ADIO_ReadStrided
#define ADIO_ReadStrided(...) MEP_FILE_ACCESS(ReadStrided, 1, NULL, __VA_ARGS__)
#undef ADIO_WriteStrided
#define ADIO_WriteStrided(...) MEP_FILE_ACCESS(WriteStrided, 0, NULL, __VA_ARGS__)
#undef ADIO_IreadStrided
#define ADIO_IreadStrided(...) MEP_FILE_START(IreadStrided, 1, __VA_ARGS__)
#undef ADIO_IwriteStrided
#define ADIO_IwriteStrided(...) MEP_FILE_START(IwriteStrided, 0, __VA_ARGS__)
#undef ADIO_ReadStridedColl
#define ADIO_ReadStridedColl(...) MEP_FILE_ACCESS(ReadStridedColl, 1, NULL, __VA_ARGS__)
#undef ADIO_WriteStridedColl
#define ADIO_WriteStridedColl(...) MEP_FILE_ACCESS(WriteStridedColl, 0, NULL, __VA_ARGS__)
#undef ADIO_IreadStridedColl
#define ADIO_IreadStridedColl(...) MEP_FILE_START(IreadStridedColl, 1, __VA_ARGS__)
#undef ADIO_IwriteStridedColl
#define ADIO_IwriteStridedColl(...) MEP_FILE_START(IwriteStridedColl, 0, __VA_ARGS__)

#endif
