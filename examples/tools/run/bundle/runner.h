/* What a bundle's job runs on its node: a copy of this program, with an option of its own. */
#ifndef RUN_BUNDLE_RUNNER_H
#define RUN_BUNDLE_RUNNER_H

#define RUNNER_OPTION "--run-bundle-in"

/* Runs the tasks in turn, and gives an exit status: 0 unless it had to leave some. */
int run_bundle(const char *folder);

#endif
