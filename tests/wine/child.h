/* Starts the program that the end of our own command line names. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

static inline wchar_t *after_word(wchar_t *line) {
    for (int is_quoted = 0; *line && (is_quoted || *line != L' '); line++) is_quoted ^= *line == L'"';
    while (*line == L' ') line++;
    return line;
}

static inline HANDLE start_child(int own_words) {
    wchar_t *line = GetCommandLineW();
    while (own_words--) line = after_word(line);
    STARTUPINFOW start = {.cb = sizeof start};
    PROCESS_INFORMATION child;
    if (CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) return child.hProcess;
    fprintf(stderr, "cannot start %ls: error %lu\n", line, GetLastError());
    exit(127);
}

static inline DWORD await_child(HANDLE child) {
    DWORD code = 1;
    WaitForSingleObject(child, INFINITE);
    GetExitCodeProcess(child, &code);
    return code;
}

static inline void set_variable(const char *name, const char *format, unsigned number) {
    char value[64];
    snprintf(value, sizeof value, format, number);
    SetEnvironmentVariableA(name, value);
}
