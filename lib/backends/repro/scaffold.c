/* The text around a program's calls. It holds only the helpers that its fault needs. */
#include "lib/backends/repro/scaffold.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_BYTES = 1 << 20, MARGIN_BYTES = 1 << 16 };

static const char fill_helper[] =
    "/* Fills memory with signalling NaNs, so that a stray read or write shows. */\n"
    "static void poison(char *memory, size_t bytes, size_t size)\n"
    "{\n"
    "    const uint64_t bits = size == 8 ? 0x7FF5A5A5A5A5A5A5 : size == 4 ? 0x7FA5A5A5 : 0x7FA5;\n"
    "    for (size_t i = 0; i < bytes; i += size)\n"
    "        memcpy(memory + i, &bits, size);\n"
    "}\n\n";

static const char plain_place[] =
    "static _Alignas(256) char rooms[3][ROOM];\n\n"
    "/* Copies an array into a room, `skew` bytes past an aligned address. */\n"
    "static void *place(int room, int skew, const void *values, size_t count, size_t size)\n"
    "{\n"
    "    poison(rooms[room], ROOM, size);\n"
    "    return memcpy(rooms[room] + MARGIN + skew, values, count * size);\n"
    "}\n\n";

static const char fenced_place[] =
    "enum { IN_THE_MIDDLE, AT_THE_END, AT_THE_START, FENCE = 1 << 24 };\n"
    "static int where;\n\n"
    "/* Copies an array into a room between unmapped pages. */\n"
    "static void *place(int room, int skew, const void *values, size_t count, size_t size)\n"
    "{\n"
    "    static char *rooms[3];\n"
    "    if (!rooms[room]) {\n"
    "        char *all = mmap(NULL, ROOM + 2 * FENCE, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);\n"
    "        if (all == MAP_FAILED || mprotect(all + FENCE, ROOM, PROT_READ | PROT_WRITE) != 0) {\n"
    "            perror(\"mmap\");\n"
    "            _exit(2);\n"
    "        }\n"
    "        rooms[room] = all + FENCE;\n"
    "    }\n"
    "    const size_t starts[] = {MARGIN + (size_t)skew, ROOM - count * size, 0};\n"
    "    poison(rooms[room], ROOM, size);\n"
    "    return memcpy(rooms[room] + starts[where], values, count * size);\n"
    "}\n\n"
    "static void on_signal(int number)\n"
    "{\n"
    "    static const char *const places[] = {\"far from\", \"ending at\", \"starting at\"};\n"
    "    dprintf(STDOUT_FILENO, \"with its arrays %s an unmapped page, the call %s; \"\n"
    "            \"right is to return\\n\", places[where],\n"
    "            number == SIGALRM ? \"hung\" : number ? \"crashed\" : \"exited\");\n"
    "    _exit(1);\n"
    "}\n\n"
    "static void on_quitting(void)\n"
    "{\n"
    "    if (where <= AT_THE_START)\n"
    "        on_signal(0);\n"
    "}\n\n";

static const char fenced_start[] =
    "    const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGALRM};\n"
    "    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)\n"
    "        signal(signals[i], on_signal);\n"
    "    atexit(on_quitting);\n"
    "    alarm(10);\n"
    "    for (where = IN_THE_MIDDLE; where <= AT_THE_START; where++) {\n";

static const char memory_helpers[] =
    "static char before[3][ROOM];\n\n"
    "/* Takes the output's own elements out of the comparison. */\n"
    "static inline void may_change(const void *output, long rows, long row_stride, long columns,\n"
    "                              long column_stride, long size)\n"
    "{\n"
    "    for (long i = 0; i < rows * columns; i++) {\n"
    "        const long place = i / columns * row_stride + i % columns * column_stride;\n"
    "        const char *element = (const char *)output + place * size;\n"
    "        memcpy((char *)before + (element - (char *)rooms), element, (size_t)size);\n"
    "    }\n"
    "}\n\n"
    "static int has_changed(int room, const char *name, const void *array, long size)\n"
    "{\n"
    "    for (long i = 0; i < ROOM; i += size) {\n"
    "        if (memcmp(rooms[room] + i, before[room] + i, (size_t)size) != 0) {\n"
    "            printf(\"%s[%ld] was written; right is to leave it alone\\n\", name,\n"
    "                   (long)(rooms[room] + i - (const char *)array) / size);\n"
    "            return 1;\n"
    "        }\n"
    "    }\n"
    "    return 0;\n"
    "}\n\n";

static const char modes_helper[] =
    "static int has_changed_modes(void)\n"
    "{\n"
#ifdef __x86_64__
    "    unsigned short x87[14];\n"
    "    unsigned sse;\n"
    "    __asm__ volatile(\"fnstenv %0; fninit; stmxcsr %1\" : \"=m\"(x87), \"=m\"(sse));\n"
    "    sse &= ~0x3Fu; /* which exceptions have occurred is no mode */\n"
    "    printf(\"MXCSR, the x87 control word and its tags are %#x, %#x and %#x; \"\n"
    "           \"right is 0x1f80, 0x37f and 0xffff\\n\", sse, x87[0], x87[4]);\n"
    "    return sse != 0x1F80 || x87[0] != 0x37F || x87[4] != 0xFFFF;\n"
#else
    "    fpu_control_t word;\n"
    "    _FPU_GETCW(word);\n"
    "    printf(\"the floating-point control word is %#x; right is %#x\\n\", word, _FPU_DEFAULT);\n"
    "    return word != _FPU_DEFAULT;\n"
#endif
    "}\n\n";

bool nh_scaffold_checks_memory(const nh_claim *claim)
{
    return claim->fault == NH_FAULT_OUT_OF_BOUNDS || claim->fault == NH_FAULT_CHANGED_INPUT;
}

static bool checks_modes(const nh_claim *claim)
{
    return claim->fault == NH_FAULT_CHANGED_MODE || claim->fault == NH_FAULT_MODE_ON_LOAD;
}

static bool checks_return(const nh_claim *claim)
{
    return claim->fault == NH_FAULT_CRASH || claim->fault == NH_FAULT_HANG ||
           claim->fault == NH_FAULT_STRAY_READ;
}

bool nh_scaffold_is_full(const nh_repro *repro)
{
    return ftell(repro->functions) > MOST_BYTES;
}

nh_status nh_repro_open(nh_repro *repro, nh_error *err)
{
    repro->functions = open_memstream(&repro->text, &repro->length);
    return repro->functions ? NH_OK : nh_fail_memory(err);
}

/* Some of the text is a library's own, and must not end the comment. */
static void print_comment_line(FILE *out, const char *start, const char *text)
{
    fputs(start, out);
    for (; *text; text++) {
        fputc(*text, out);
        if (strncmp(text, "*/", 2) == 0 || strncmp(text, "/*", 2) == 0)
            fputc(' ', out);
    }
    fputs(".\n", out);
}

static void print_head(FILE *out, const nh_repro *repro, const char *library)
{
    const nh_claim *claim = repro->claim;
    print_comment_line(out, "/* ", claim->title);
    print_comment_line(out, " * Detail: ", claim->explanation);
    print_comment_line(out, " * Found by nanhound in ", library);
    fputs(" *\n"
          " * Build it with the library, as in `cc repro.c -lblas` or `cc repro.c -lopenblas`.\n"
          " * It exits 1 if the library has the fault, and 0 if not. */\n"
          "#define _DEFAULT_SOURCE\n"
          "#include <math.h>\n#include <stdint.h>\n#include <stdio.h>\n#include <string.h>\n",
          out);
    if (checks_return(claim))
        fputs("#include <signal.h>\n#include <stdlib.h>\n#include <sys/mman.h>\n"
              "#include <unistd.h>\n",
              out);
#ifndef __x86_64__
    if (checks_modes(claim))
        fputs("#include <fpu_control.h>\n", out);
#endif
    fprintf(out, "\n%s%s;\n\n", repro->constants ? repro->constants : "", repro->declaration.text);
}

static void print_helpers(FILE *out, const nh_repro *repro)
{
    if (strstr(repro->text, "UNSET"))
        fprintf(out, "#define UNSET __builtin_nans%s(\"\") /* a NaN that must not be read */\n",
                repro->gap_dtype == NH_F32 ? "f" : "");
    fprintf(out, "enum { MARGIN = %d, ROOM = %" PRId64 " * MARGIN };\n\n%s", MARGIN_BYTES,
            repro->longest_array / MARGIN_BYTES + 3, fill_helper);
    fputs(checks_return(repro->claim) ? fenced_place : plain_place, out);
    if (nh_scaffold_checks_memory(repro->claim))
        fputs(memory_helpers, out);
    if (checks_modes(repro->claim))
        fputs(modes_helper, out);
}

static void print_calls(FILE *out, const char *indent, int first, int last)
{
    for (int call = first; call <= last; call++)
        fprintf(out, "%sis_wrong |= call_%d();\n", indent, call);
}

static void print_main(FILE *out, const nh_repro *repro)
{
    const nh_claim *claim = repro->claim;
    fputs("int main(void)\n{\n    int is_wrong = 0;\n", out);
    if (checks_return(claim)) {
        fputs(fenced_start, out);
        print_calls(out, "        ", 1, repro->calls);
        fputs("    }\n", out);
    } else {
        print_calls(out, "    ", 1, repro->calls);
    }
    if (claim->needs_decoys) {
        fputs("    puts(\"and the same again, after calls on other values:\");\n", out);
        print_calls(out, "    ", 1, repro->own_calls);
    }
    if (checks_modes(claim))
        fputs("    is_wrong |= has_changed_modes();\n", out);
    fputs("    puts(is_wrong ? \"wrong\" : \"right\");\n    return is_wrong;\n}\n", out);
}

void nh_repro_close(char **program, nh_repro *repro, const char *library)
{
    const bool is_wanted = repro->calls > 0 && !nh_scaffold_is_full(repro);
    size_t length = 0;
    *program = NULL;
    FILE *out =
        fclose(repro->functions) == 0 && is_wanted ? open_memstream(program, &length) : NULL;
    if (out) {
        print_head(out, repro, library);
        print_helpers(out, repro);
        fputs(repro->text, out);
        print_main(out, repro);
    }
    if (out && fclose(out) != 0) {
        free(*program);
        *program = NULL;
    }
    free(repro->text);
}
