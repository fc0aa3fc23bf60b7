/* Two boards behind NVML's signatures. The second can't report its power, and has a MIG slice. */
#include <stdio.h>
#include <string.h>

enum { SUCCESS = 0, UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6 };
typedef struct { const char *uuid, *name; unsigned long long used; unsigned busy, milliwatts, degrees; } Board;
typedef struct { unsigned long long total, free, used; } Memory;
typedef struct { unsigned gpu, memory; } Utilization;

static Board boards[] = {
    {"GPU-aaaa", "First", 6000000000ULL, 40, 250000, 61},
    {"GPU-bbbb", "Second", 9000000000ULL, 0, 0, 35},
    {"MIG-cccc", "Slice", 1000000000ULL, 7, 0, 35},
};
int open_count = 0;

int nvmlInitWithFlags(unsigned flags) { open_count++; return SUCCESS; }
int nvmlShutdown(void) { open_count--; return SUCCESS; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { snprintf(text, size, "580.1"); return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return open_count ? SUCCESS : UNINITIALIZED; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Board **board) { *board = &boards[index]; return SUCCESS; }
int nvmlDeviceGetName(Board *board, char *text, unsigned size) { snprintf(text, size, "%s", board->name); return SUCCESS; }

int nvmlDeviceGetHandleByUUID(const char *uuid, Board **board) {
    for (int at = 0; at < 3 && open_count; at++)
        if (!strcmp(uuid, boards[at].uuid)) { *board = &boards[at]; return SUCCESS; }
    return NOT_FOUND;
}

int nvmlDeviceGetMemoryInfo(Board *board, Memory *memory) {
    *memory = (Memory){80000000000ULL, 80000000000ULL - board->used, board->used};
    return open_count ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetUtilizationRates(Board *board, Utilization *rates) {
    *rates = (Utilization){board->busy, 99};
    return SUCCESS;
}

int nvmlDeviceGetPowerUsage(Board *board, unsigned *milliwatts) {
    *milliwatts = board->milliwatts;
    return board->milliwatts ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetTemperature(Board *board, int sensor, unsigned *degrees) {
    *degrees = board->degrees;
    return sensor == 0 ? SUCCESS : INVALID_ARGUMENT;
}
