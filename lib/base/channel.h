/* Messages between a process and its child: one JSON value to a line, over a socket. */
#ifndef NH_BASE_CHANNEL_H
#define NH_BASE_CHANNEL_H

#include "lib/base/json.h"

/* Starts as (nh_channel){.socket = descriptor}. */
typedef struct {
    int socket;
    bool is_closed; /* by the other side, or after a line that is not JSON */
    char *buffer;
    size_t length, scanned, capacity;
} nh_channel;

/* Takes the reference to `message`. False if the other side is gone. */
bool nh_channel_send(nh_channel *channel, json_t *message);

/* The next message, or NULL if none is whole within `milliseconds` (-1 waits for good) or the
 * channel has closed. */
json_t *nh_channel_receive(nh_channel *channel, int milliseconds);

void nh_channel_clear(nh_channel *channel);

#endif
