/* Messages on a SOCK_SEQPACKET socket, which delivers each one whole. */
#define _POSIX_C_SOURCE 200809L

#include "manager.h"

#include <errno.h>
#include <sys/socket.h>

#define HEADER_BYTES offsetof(struct message, data)

void message_send(int socket, const struct message *message)
{
    while (send(socket, message, HEADER_BYTES + message->length, MSG_NOSIGNAL) < 0) {
        if (errno == EPIPE || errno == ECONNRESET)
            return;
        if (errno != EINTR)
            die("send");
    }
}

bool message_receive(int socket, struct message *message)
{
    ssize_t count;
    do
        count = recv(socket, message, sizeof *message, 0);
    while (count < 0 && errno == EINTR);
    return count >= (ssize_t)HEADER_BYTES;
}
