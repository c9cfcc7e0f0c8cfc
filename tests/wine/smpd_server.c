/* Answers msmpi.dll's remote procedure calls to smpd from inside the rank.

   It is built as ntdsapi.dll, which msmpi.dll imports, and so gets to replace that library's RPC functions. The commands
   and their layout are those of SmpdRpc.idl in the source of Microsoft MPI. It cannot spawn or publish names. */
#include "smpd.h"
#include <rpc.h>
#include <stdio.h>
#include <stdlib.h>

enum kind { ABORT = 1, BARRIER = 2, GET_ADDRESS = 7, PUT_ADDRESS = 8, FINALIZE = 13, INIT = 14 };

struct request {
    int header[3];
    GUID key_value_space;
    UINT16 rank, ranks;
    char body[ADDRESS_BYTES]; /* An address, or the exit code of an abort. */
};

struct reply {
    int header;
    DWORD error;
    char address[ADDRESS_BYTES];
};

static struct shared *shared;

static DWORD answer(enum kind kind, const struct request *request, struct reply *reply) {
    int ranks = atoi(getenv("PMI_SIZE")), exit_code;
    switch (kind) {
    case INIT:
    case FINALIZE: return 0;
    case PUT_ADDRESS: strcpy(shared->addresses[request->rank], request->body); return 0;
    case GET_ADDRESS: strcpy(reply->address, shared->addresses[request->rank]); return 0;
    case BARRIER:
        for (LONG round = (InterlockedIncrement(&shared->barrier_entries) - 1) / ranks; shared->barrier_entries / ranks == round;)
            Sleep(1);
        return 0;
    case ABORT:
        memcpy(&exit_code, request->body, sizeof exit_code);
        fprintf(stderr, "rank %d aborted the job\n", request->rank);
        ExitProcess(exit_code ? exit_code : 1);
    }
    return ERROR_NOT_SUPPORTED;
}

static ULONG_PTR call_smpd(void *proxy, ULONG procedure, void *returned, RPC_ASYNC_STATE *state, void *context, int kind,
                           const struct request *request, struct reply *reply) {
    (void)proxy, (void)procedure, (void)returned, (void)context;
    reply->error = answer(kind, request, reply);
    __typeof__(state->u.IOC) done = state->u.IOC;
    PostQueuedCompletionStatus(done.hIOPort, done.dwNumberOfBytesTransferred, done.dwCompletionKey, done.lpOverlapped);
    return 0;
}

static ULONG_PTR do_nothing(void) { return 0; }

static void redirect(char *importer, const char *name, void *replacement) {
    IMAGE_NT_HEADERS *headers = (void *)(importer + ((IMAGE_DOS_HEADER *)importer)->e_lfanew);
    IMAGE_DATA_DIRECTORY *table = &headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
    void *original = GetProcAddress(GetModuleHandleA("rpcrt4.dll"), name);
    for (DWORD offset = 0, protection; offset < table->Size; offset += sizeof(void *)) {
        void **entry = (void *)(importer + table->VirtualAddress + offset);
        if (*entry != original || !VirtualProtect(entry, sizeof *entry, PAGE_READWRITE, &protection)) continue;
        *entry = replacement;
        VirtualProtect(entry, sizeof *entry, protection, &protection);
    }
}

/* All that msmpi.dll wants of the real ntdsapi.dll. */
__declspec(dllexport) DWORD DsMakeSpnW(void) { return ERROR_NOT_SUPPORTED; }

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *reserved) {
    (void)self, (void)reserved;
    char *msmpi = (char *)GetModuleHandleA("msmpi.dll"), *name = getenv("PMI_NODE_IDS");
    if (reason != DLL_PROCESS_ATTACH || !msmpi || !name) return TRUE;
    shared = MapViewOfFile(OpenFileMappingA(FILE_MAP_WRITE, FALSE, name), FILE_MAP_WRITE, 0, 0, 0);
    redirect(msmpi, "Ndr64AsyncClientCall", call_smpd);
    redirect(msmpi, "NdrClientCall3", do_nothing);
    redirect(msmpi, "RpcAsyncCompleteCall", do_nothing);
    redirect(msmpi, "RpcBindingSetAuthInfoW", do_nothing);
    return TRUE;
}
