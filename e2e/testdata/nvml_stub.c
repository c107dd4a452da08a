// A stand-in for libnvidia-ml with two GPUs, which has only the oldest symbols. Its state is folders under $OUTSIDE:
// gpu0/PID is a process on GPU 0 for as long as it lives, and hot, idle and swapped change what is reported.
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct process { unsigned pid; unsigned long long bytes; };

static bool flag(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("OUTSIDE"), name);
    return access(path, F_OK) == 0;
}

static unsigned processes(long device, struct process *into, unsigned room) {
    char path[4096];
    unsigned count = 0;
    snprintf(path, sizeof path, "%s/gpu%ld", getenv("OUTSIDE"), device - 1);
    DIR *dir = opendir(path);
    for (struct dirent *entry; dir && (entry = readdir(dir));) {
        snprintf(path, sizeof path, "/proc/%s/exe", entry->d_name);
        if (access(path, F_OK) == 0 && count++ < room) into[count - 1].pid = atoi(entry->d_name);
    }
    if (dir) closedir(dir);
    return count;
}

int nvmlInit() { return 0; }
const char *nvmlErrorString(int status) { return "stub"; }
int nvmlDeviceGetCount(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex(unsigned index, long *device) { *device = index + 1; return 0; }
int nvmlDeviceGetName(long device, char *name, unsigned room) { snprintf(name, room, "NVIDIA H100 80GB HBM3"); return 0; }
int nvmlDeviceGetUUID(long device, char *uuid, unsigned room) { snprintf(uuid, room, "GPU-stub-%ld", device - 1 + 7 * flag("swapped")); return 0; }
int nvmlDeviceGetCudaComputeCapability(long device, int *major, int *minor) { *major = 9, *minor = 0; return 0; }
int nvmlDeviceGetMemoryInfo(long device, unsigned long long *memory) { memory[2] = processes(device, nullptr, 0) * (8ULL << 30); return 0; }
int nvmlDeviceGetUtilizationRates(long device, unsigned *rates) { rates[0] = processes(device, nullptr, 0) && !flag("idle") ? 90 : 0; return 0; }
int nvmlDeviceGetCurrentClocksThrottleReasons(long device, unsigned long long *reasons) { *reasons = 0x4 | 0x20 * flag("hot"); return 0; }

int nvmlDeviceGetComputeRunningProcesses(long device, unsigned *count, struct process *into) {
    unsigned room = *count;
    *count = processes(device, into, room);
    return *count > room ? 7 : 0;
}
