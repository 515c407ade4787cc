/* When a write may sieve. It puts back what it found in the gaps, so nobody else may write there
 * meanwhile. Among one handle's ranks, range locks see to that. A handle that takes none tells the
 * others so by a marker, and they then write block by block. */
#ifndef MEP_IO_SIEVING_H
#define MEP_IO_SIEVING_H

#include <mpi.h>
#include <stdbool.h>

/* Markers are read locks on two bytes of the file's directory. Unlike one on the file, such a lock
 * stands in no program's way. But only a local file system shows it to all. */
struct mep_markers {
    char *directory; /* NULL if they cannot be used */
    long long offset;
    bool wanted;
    int held; /* by rank 0: a descriptor plus one */
};

void mep_sieving_open(MPI_File file);
/* No rank may write any more. */
void mep_sieving_close(MPI_File file);

/* If so, every write must lock its range. */
bool mep_sieving_is_on(MPI_File file, bool writing);
/* All ranks call it when the hints or the view have changed. If it returns true, they must wait for
 * rank 0 before they write. */
bool mep_sieving_update(MPI_File file);

/* Around a write with gaps. The first returns false if that must go block by block. */
bool mep_sieving_begin(MPI_File file, int *marker);
void mep_sieving_end(int marker);

#endif
