/* The lists of GPUs that CUDA and ROCm let a process see.
 *
 * NVIDIA's libraries read CUDA_VISIBLE_DEVICES. AMD's have two layers: ROCR_VISIBLE_DEVICES picks
 * from the machine's devices, and HIP_VISIBLE_DEVICES, or else CUDA's variable, picks by position
 * from those. So a job that is given the second of ROCR_VISIBLE_DEVICES=4,6 gets
 * ROCR_VISIBLE_DEVICES=6 and CUDA_VISIBLE_DEVICES=0. */
#ifndef LSCHED_BACKEND_DEVICES_H
#define LSCHED_BACKEND_DEVICES_H

#include "base/text.h"

#define VISIBLE_DEVICES "CUDA_VISIBLE_DEVICES"

enum {
    MAX_DEVICE_SETTINGS = 2
};

/* How many GPUs the host's environment names; -1 if it has no list. */
int lsched__count_listed_devices(void);

/* Writes the "NAME=value" settings, each with its NUL, that show a job only the host's devices
 * whose bits are set. */
lsched_status lsched__describe_devices(struct text *settings, uint64_t devices,
                                       lsched_error *error);

#endif
