/* --status. It only reads, and takes no lock. */
#ifndef RUN_STATUS_STATUS_H
#define RUN_STATUS_STATUS_H

#include "run.h"

enum exit_status show_status(const struct options *options);

#endif
