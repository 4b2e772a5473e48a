/* A worker: runs each attempt in a scratch folder, and keeps its output until that is fetched. */
#define _POSIX_C_SOURCE 200809L

#include "manager.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *scratch_path(const struct message *message, const char *file, char *path)
{
    snprintf(path, PATH_SIZE, "task-%" PRIu64 ".%" PRIu64 "/%s", message->task, message->token,
             file);
    return path;
}

/* A child waits for the command and reports, so that the worker has only its socket to watch. */
static void run_task(int socket, struct message *message)
{
    char folder[PATH_SIZE];
    make_folder(scratch_path(message, "", folder));
    pid_t child = fork();
    if (child < 0)
        die("fork");
    if (child > 0)
        return;

    signal(SIGCHLD, SIG_DFL);
    struct stat output;
    bool succeeded = chdir(folder) == 0 && system(message->data) == 0 && stat("out", &output) == 0;
    message->kind = MESSAGE_FINISHED;
    message->number = succeeded ? output.st_size : -1;
    message->length = 0;
    message_send(socket, message);
    _exit(0);
}

static void send_chunk(int socket, struct message *message)
{
    char path[PATH_SIZE];
    int file = open(scratch_path(message, "out", path), O_RDONLY);
    ssize_t count = file < 0 ? -1 : pread(file, message->data, CHUNK_BYTES, message->number);
    if (count < 0)
        die(path);
    close(file);
    message->kind = MESSAGE_CHUNK;
    message->length = (size_t)count;
    message_send(socket, message);
}

static _Noreturn void serve(int socket, const char *folder)
{
    char path[PATH_SIZE];
    struct message message;
    if (setpgid(0, 0) != 0 || chdir(folder) != 0)
        die(folder);
    handle_interrupts(SIG_DFL); /* The manager's handler would let a worker outlive `kill`. */
    signal(SIGCHLD, SIG_IGN);   /* Leaves no zombies. */
    while (message_receive(socket, &message)) {
        if (message.kind == MESSAGE_RUN)
            run_task(socket, &message);
        else if (message.kind == MESSAGE_FETCH)
            send_chunk(socket, &message);
        else
            remove_tree(scratch_path(&message, "", path));
    }
    kill(0, SIGKILL); /* The manager is gone, so the worker's own process group goes too. */
    _exit(0);
}

void worker_start(struct worker_process *worker, const char *folder)
{
    int sockets[2];
    need_folder(folder);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        die("socketpair");
    worker->pid = fork();
    if (worker->pid < 0)
        die("fork");
    if (worker->pid == 0) {
        close(sockets[0]);
        serve(sockets[1], folder);
    }
    setpgid(worker->pid, worker->pid); /* On both sides, as either may get there first. */
    close(sockets[1]);
    worker->socket = sockets[0];
}

void worker_kill(const struct worker_process *worker)
{
    if (worker->pid != 0)
        kill(-worker->pid, SIGKILL);
}

void worker_stop(struct worker_process *worker)
{
    if (worker->pid == 0)
        return;
    worker_kill(worker);
    waitpid(worker->pid, NULL, 0);
    close(worker->socket);
    *worker = (struct worker_process){.pid = 0, .socket = -1};
}
