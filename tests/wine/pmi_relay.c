/* env.exe PROGRAM... starts one rank for Intel's mpiexec.

   Wine's Winsock does not take the inherited PMI_FD for a socket until it has been duplicated. So the rank is told to
   connect to a loopback port, as version 1 of PMI allows, and this passes the bytes on. */
#include <winsock2.h>

#include "child.h"

static SOCKET port, launcher, rank;

static DWORD pump(SOCKET from, SOCKET to) {
    char bytes[4096];
    int count;
    while ((count = recv(from, bytes, sizeof bytes, 0)) > 0) send(to, bytes, count, 0);
    return 0;
}

static DWORD WINAPI pump_replies(void *unused) { return (void)unused, pump(launcher, rank); }

static DWORD WINAPI serve_rank(void *unused) {
    (void)unused;
    rank = accept(port, NULL, NULL);
    /* A rank that comes by port begins with a greeting, which the launcher does not expect. */
    char letter = 0, welcome[128];
    while (letter != '\n')
        if (recv(rank, &letter, 1, 0) != 1) return 1;
    const char *format = "cmd=initack\ncmd=set size=%s\ncmd=set rank=%s\ncmd=set debug=0\n";
    send(rank, welcome, snprintf(welcome, sizeof welcome, format, getenv("PMI_SIZE"), getenv("PMI_RANK")), 0);
    CreateThread(NULL, 0, pump_replies, NULL, 0, NULL);
    return pump(rank, launcher);
}

int main(void) {
    WSADATA winsock;
    WSAPROTOCOL_INFOW inherited;
    if (!getenv("PMI_FD") || WSAStartup(MAKEWORD(2, 2), &winsock) ||
        WSADuplicateSocketW(atoi(getenv("PMI_FD")), GetCurrentProcessId(), &inherited)) {
        fputs("pmi-relay: no connection to mpiexec\n", stderr);
        return 2;
    }
    launcher = WSASocketW(FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, &inherited, 0, 0);

    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int size = sizeof loopback;
    port = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(port, (void *)&loopback, size) || listen(port, 1) || getsockname(port, (void *)&loopback, &size)) return 2;
    CreateThread(NULL, 0, serve_rank, NULL, 0, NULL);

    SetEnvironmentVariableA("PMI_FD", NULL);
    SetEnvironmentVariableA("PMI_ID", getenv("PMI_RANK"));
    set_variable("PMI_PORT", "127.0.0.1:%u", ntohs(loopback.sin_port));
    ExitProcess(await_child(start_child(1)));
}
