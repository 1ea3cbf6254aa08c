/* Records itself into the file that it is given, with the program installed beside the library. */
#include <runchart.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    struct runchart_options options = {.size = sizeof(options), .path = argc > 1 ? argv[1] : NULL};

    if (runchart_start(&options) == 0) {
        runchart_phase("consuming");
        if (runchart_stop() == 0)
            return 0;
    }
    fprintf(stderr, "consumer: %s\n", runchart_error());
    return 1;
}
