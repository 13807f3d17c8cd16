#include "lib/base/channel.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool send_all(int socket, const char *bytes, size_t length)
{
    while (length > 0) {
        const ssize_t sent = send(socket, bytes, length, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        bytes += sent > 0 ? sent : 0;
        length -= sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

bool nh_channel_send(nh_channel *channel, json_t *message)
{
    char *line = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    if (!line)
        return false;
    const size_t length = strlen(line);
    line[length] = '\n';
    const bool sent = send_all(channel->socket, line, length + 1);
    free(line);
    return sent;
}

static json_t *take_line(nh_channel *channel)
{
    const size_t fresh = channel->length - channel->scanned;
    const char *end = fresh ? memchr(channel->buffer + channel->scanned, '\n', fresh) : NULL;
    channel->scanned = channel->length;
    if (!end)
        return NULL;
    const size_t taken = (size_t)(end - channel->buffer) + 1;
    json_t *message = json_loadb(channel->buffer, taken, 0, NULL);
    channel->is_closed |= !message;
    channel->length -= taken;
    channel->scanned = 0;
    memmove(channel->buffer, end + 1, channel->length);
    return message;
}

static bool read_more(nh_channel *channel, int milliseconds)
{
    struct pollfd ready = {.fd = channel->socket, .events = POLLIN};
    if (channel->is_closed || poll(&ready, 1, milliseconds) <= 0)
        return false;
    if (channel->length == channel->capacity) {
        const size_t capacity = channel->capacity ? 2 * channel->capacity : 1 << 16;
        char *larger = realloc(channel->buffer, capacity);
        channel->is_closed = !larger;
        if (!larger)
            return false;
        channel->buffer = larger;
        channel->capacity = capacity;
    }
    const ssize_t count = read(channel->socket, channel->buffer + channel->length,
                               channel->capacity - channel->length);
    channel->is_closed = count == 0 || (count < 0 && errno != EINTR);
    channel->length += count > 0 ? (size_t)count : 0;
    return count > 0;
}

json_t *nh_channel_receive(nh_channel *channel, int milliseconds)
{
    json_t *message = take_line(channel);
    while (!message &&
           (read_more(channel, milliseconds) || (milliseconds < 0 && !channel->is_closed)))
        message = take_line(channel);
    return message;
}

void nh_channel_clear(nh_channel *channel)
{
    close(channel->socket);
    free(channel->buffer);
    *channel = (nh_channel){.socket = -1, .is_closed = true};
}
