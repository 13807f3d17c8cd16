/* embed FILE...: a build tool that writes the files to standard output as the table of assets.h. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool embed(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    const char *slash = strrchr(path, '/');
    printf("{\"%s\", (const char[]){\n", slash ? slash + 1 : path);
    for (int byte = fgetc(file); byte != EOF; byte = fgetc(file))
        printf("'\\x%02x',%s", (unsigned)byte, byte == '\n' ? "\n" : "");
    puts("0}},");
    const bool is_whole = !ferror(file);
    fclose(file);
    return is_whole;
}

int main(int argc, char **argv)
{
    puts("#include \"reports/html/assets.h\"\nconst nh_asset nh_assets[] = {");
    for (int i = 1; i < argc; i++) {
        if (!embed(argv[i])) {
            perror(argv[i]);
            return EXIT_FAILURE;
        }
    }
    puts("{0}};");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
