/* usage: late_rank RANK MS [crash]. That rank comes late to a barrier, or crashes before it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void announce(const char *phase)
{
    printf("phase %s\n", phase);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    int rank;

    if (argc < 3)
        return 2;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    announce("compute");
    if (rank == strtol(argv[1], NULL, 10)) {
        long ms = strtol(argv[2], NULL, 10);

        nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
        if (argc > 3)
            abort();
    }
    announce("exchange");
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
