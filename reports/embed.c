/* embed NAME FILE: a build tool that writes FILE to standard output as a C string called NAME. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    FILE *file = argc == 3 ? fopen(argv[2], "rb") : NULL;
    if (!file) {
        fputs("usage: embed NAME FILE, with a file that can be read\n", stderr);
        return EXIT_FAILURE;
    }
    printf("extern const char %s[];\nconst char %s[] = {\n", argv[1], argv[1]);
    for (int byte = fgetc(file); byte != EOF; byte = fgetc(file))
        printf("'\\x%02x',%s", (unsigned)byte, byte == '\n' ? "\n" : "");
    puts("0};");
    const int failed = ferror(file) || fflush(stdout) != 0;
    fclose(file);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
