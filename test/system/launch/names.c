/* names {publish SERVICE PORT | lookup SERVICE | unpublish SERVICE}...
 * Prints the port that each lookup finds, and the class of each error. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (char **word = argv + 1; *word; word += strcmp(*word, "publish") ? 2 : 3) {
        char port[MPI_MAX_PORT_NAME] = "";
        int error, class;
        if (!strcmp(*word, "publish"))
            error = MPI_Publish_name(word[1], MPI_INFO_NULL, word[2]);
        else if (!strcmp(*word, "unpublish"))
            error = MPI_Unpublish_name(word[1], MPI_INFO_NULL, port);
        else if (!(error = MPI_Lookup_name(word[1], MPI_INFO_NULL, port)))
            printf("<%s>\n", port);
        MPI_Error_class(error, &class);
        if (error)
            printf("%s: %s\n", *word,
                   class == MPI_ERR_NAME      ? "MPI_ERR_NAME"
                   : class == MPI_ERR_SERVICE ? "MPI_ERR_SERVICE"
                                              : "another class");
    }
    return MPI_Finalize();
}
