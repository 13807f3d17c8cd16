/* The Python process behind a backend, and the memory that it shares with its parent. */
#ifndef NH_BACKENDS_PYTHON_INTERPRETER_H
#define NH_BACKENDS_PYTHON_INTERPRETER_H

#include <sys/types.h>

#include "lib/base/channel.h"

typedef struct {
    pid_t pid;  /* 0 once it has ended */
    int ending; /* as from waitpid */
    nh_channel channel;
    int memory_file;
    char *memory;
    size_t capacity;
} nh_interpreter;

/* Starts NANHOUND_PYTHON, or else python3, on the backend NAME:ARGUMENT, and waits for its
 * greeting. It must be cleared after a failure too. */
nh_status nh_interpreter_start(json_t **greeting, nh_interpreter *interpreter, const char *name,
                               const char *argument, nh_error *err);

/* Makes `memory` hold `size` bytes. */
nh_status nh_interpreter_reserve(nh_interpreter *interpreter, size_t size, nh_error *err);

/* Waits for the next message. NULL if Python has ended, and `ending` then says how. */
json_t *nh_interpreter_receive(nh_interpreter *interpreter);

/* Takes the reference to `request`. If Python ends without a reply, the calling process ends in the
 * same way: its supervisor then reports a crash, and starts both again outside any call's time. */
json_t *nh_interpreter_ask(nh_interpreter *interpreter, json_t *request);

void nh_interpreter_clear(nh_interpreter *interpreter);

#endif
