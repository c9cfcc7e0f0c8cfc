/* A program without MPI, for tests of the starter.

   puppet echo WORD...        prints its command line from "echo" on, as it came
   puppet expect CODE LINE    runs the line, and passes if its exit code is CODE
   puppet exit CODE
   puppet interrupt           presses Ctrl-C, and exits with 7 once that has reached it
   puppet kill LINE           runs the line until it has started a sleeper, kills it, and passes if the sleeper ends
   puppet sleep */
#include "../wine/child.h"
#include <string.h>

static volatile LONG is_interrupted;

static BOOL WINAPI note_interrupt(DWORD event) { return is_interrupted = event == CTRL_C_EVENT; }

static int report(int has_passed) {
    puts(has_passed ? "passed" : "FAILED");
    return !has_passed;
}

int main(int argc, char **argv) {
    const char *verb = argc > 1 ? argv[1] : "";
    DWORD code = argc > 2 ? strtoul(argv[2], NULL, 0) : 0;
    SetConsoleCtrlHandler(note_interrupt, TRUE);
    if (!strcmp(verb, "echo")) return printf("%ls\n", after_word(GetCommandLineW())) < 0;
    if (!strcmp(verb, "exit")) ExitProcess(code);
    if (!strcmp(verb, "expect")) {
        SetConsoleCtrlHandler(NULL, FALSE);
        return await_child(start_child(3)) != code;
    }
    if (!strcmp(verb, "interrupt")) {
        if (!GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0)) return 2;
        while (!is_interrupted) Sleep(10);
        Sleep(500); /* Time for our parents to die of it, if they were going to. */
        return 7;
    }
    HANDLE alive = CreateMutexA(NULL, FALSE, "puppet-alive"), asleep = CreateEventA(NULL, TRUE, FALSE, "puppet-asleep");
    if (!strcmp(verb, "sleep")) {
        WaitForSingleObject(alive, INFINITE);
        SetEvent(asleep);
        Sleep(INFINITE);
    }
    if (strcmp(verb, "kill")) return 2;
    HANDLE child = start_child(2);
    WaitForSingleObject(asleep, INFINITE);
    TerminateProcess(child, 1);
    return report(WaitForSingleObject(alive, 30000) == WAIT_ABANDONED);
}
