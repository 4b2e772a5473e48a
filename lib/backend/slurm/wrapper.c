/* Three shells stand around the command:
 *
 *     outer ---- inner ---- command     the outer is the batch script: it claims and records
 *        `------ watcher                measures memory, and passes signals on
 *
 * They need bash 4.2 and coreutils, and nothing else of the node. Names that the command could
 * inherit begin with lsched_. What they leave in the state folder is described in state_folder.h.
 * tests/slurm/simulation/nodes.c imitates that part. */
#include "backend/slurm/wrapper.h"

#include "backend/slurm/measure.h"

#define SPELL(number) #number
#define EXIT(status) "exit " SPELL(status)

/* The shells outlive these, so that the command decides what they mean. */
#define FORWARDED "HUP INT QUIT USR1 USR2 ALRM TERM URG XCPU VTALRM PROF WINCH"

/* clang-format off */
/* A shell's $? is 137 both for exit 137 and for signal 9, but only a signal makes it say something.
 * So the command gets a shell of its own, whose other words between @pid and @status count. That
 * shell reads this script again, as its arguments would show the job's environment to every user of
 * the node. */
static const char inner_shell[] =
    "if [[ $lsched_is_inner ]]; then\n"
    "  trap : PIPE " FORWARDED "\n"
    "  [[ ${TIMEFORMAT+set} ]] && set -- \"TIMEFORMAT=$TIMEFORMAT\" \"$@\"\n"
    "  TIMEFORMAT='   @time %3R %3U %3S'\n"
    "  time {\n"
    "    (echo \"   @pid $BASHPID\"; exec /usr/bin/env -- \"$@\" >&8 2>&9 8>&- 9>&-)\n"
    "    lsched_status=$?\n"
    "  }\n"
    "  echo \"   @status $lsched_status\"\n"
    "  exit \"$lsched_status\"\n"
    "fi\n";

/* A controller that lost its newest state starts a job again under the same id. That is a duplicate
 * too, told from a requeue by its unchanged count of restarts. NFS can make a link and still report
 * that it exists, so the content decides, and no other start has the same. `command -p` finds the
 * standard tools whatever the job's PATH is.
 *
 * From 23.02 Slurm makes the folder of a log if it is missing. Only the host's has news/ in it. */
static const char claim[] =
    "lsched_self=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}\n"
    "lsched_restarts=${SLURM_RESTART_COUNT:-0}\n"
    "lsched_run=0\n"
    "unset \"${!SLURM_ARRAY_@}\"\n"
    "[[ $lsched_state ]] || ((lsched_restarts <= lsched_requeues)) ||\n"
    "  " EXIT(EXIT_NO_REQUEUES_LEFT) "\n"
    "[[ ! $lsched_has_log || -d $lsched_state/news ]] || " EXIT(EXIT_CANNOT_CLAIM) "\n"
    "printf -v lsched_mine '%s:%s:%(%s)T:%s:%s' \"$lsched_self\" \"$lsched_restarts\" -1 \\\n"
    "  \"$SLURMD_NODENAME\" $$.$RANDOM\n"
    "while [[ $lsched_state ]]; do\n"
    "  lsched_claim=$lsched_state/$lsched_tag.$lsched_run\n"
    "  command -p ln -s \"$lsched_mine\" \"$lsched_claim\" 2>/dev/null && break\n"
    "  lsched_owner=$(command -p readlink \"$lsched_claim\") || " EXIT(EXIT_CANNOT_CLAIM) "\n"
    "  [[ $lsched_owner == \"$lsched_mine\" ]] && break\n"
    "  [[ $lsched_owner == \"$lsched_self\":* && $lsched_owner: != \"$lsched_self:$lsched_restarts\":* ]] ||\n"
    "    " EXIT(EXIT_DUPLICATE) "\n"
    "  ((++lsched_run <= lsched_requeues)) || " EXIT(EXIT_NO_REQUEUES_LEFT) "\n"
    "done\n"
    "if [[ $lsched_state && ! $lsched_has_log && -f /proc/$$/fd/2 ]]; then\n"
    "  command -p ln -s \"$(command -p readlink /proc/$$/fd/2)\" \"$lsched_claim.log\" 2>/dev/null\n"
    "fi\n"
    "[[ $lsched_has_log ]] && exec 2>&1\n"
    "lsched_announce() {\n"
    "  [[ $lsched_state ]] && true 2>/dev/null >\"$lsched_state/news/$lsched_tag.$lsched_run.$1\"\n"
    "}\n"
    "lsched_record() {\n"
    "  [[ $lsched_state ]] || return\n"
    "  command -p ln -s \"$1\" \"$lsched_claim.end\" 2>/dev/null\n"
    "  if [[ $1 == *:calm && $lsched_has_log ]]; then\n"
    "    command -p rm -f \"$lsched_state/$lsched_self.log\"\n"
    "  fi\n"
    "  lsched_announce end\n"
    "}\n"
    "lsched_give_up() {\n"
    "  lsched_record \"$1:0:0:0:0:0:calm\"\n"
    "  " EXIT(EXIT_CANNOT_SET_UP) "\n"
    "}\n";

/* bash cannot read a child's peak memory, so it is sampled, often at first and then every second:
 * the sum over the command's tree of processes, or the high-water mark of one.
 *
 * scancel --batch signals the outer shell alone, but --full and a cancel signal every process. The
 * watcher tells them apart by whether it got the signal too, and so the command gets each once.
 *
 * It reads what both other shells say. A read that times out can lose what it has taken, so only
 * the blanks before a line are read that way. Its last words are how the command ended, what it
 * used, and "calm" unless the kernel killed something for lack of memory. */
static const char watcher[] =
    MEASURE_FUNCTION
    "lsched_count_kills() {\n"
    "  local kinds path file key count\n"
    "  kills=\n"
    "  while IFS=: read -r _ kinds path; do\n"
    "    file=/sys/fs/cgroup$path/memory.events\n"
    "    [[ $kinds ]] && file=/sys/fs/cgroup/$kinds$path/memory.oom_control\n"
    "    while read -r key count; do [[ $key == oom_kill ]] && kills+=$count,; done <\"$file\"\n"
    "  done </proc/self/cgroup\n"
    "}\n"
    "lsched_pass_on() {\n"
    "  [[ $heard == *\" $1 \"* ]] || command -p sleep 0.2\n"
    "  if [[ ! $pid ]]; then\n"
    "    early+=\" $1\"\n"
    "  elif [[ $heard != *\" $1 \"* ]]; then\n"
    "    kill -s \"$1\" \"$pid\"\n"
    "  fi\n"
    "  heard=${heard/ $1 / }\n"
    "}\n"
    "lsched_watch() {\n"
    "  local blank word value pid= peak=0 pause=10 seconds kills before heard=' ' early=\n"
    "  local said= how=signal status=137 times=0:0 calm=calm\n"
    "  for word in " FORWARDED "; do trap \"heard+='$word '\" $word; done\n"
    "  lsched_count_kills\n"
    "  before=$kills\n"
    "  while true; do\n"
    "    printf -v seconds %d.%03d $((pause / 1000)) $((pause % 1000))\n"
    "    blank= word=\n"
    "    IFS= read -r -t \"$seconds\" -N 1 blank || (($? > 128)) || break\n"
    "    [[ $blank ]] && read -r word value\n"
    "    case $word in\n"
    "    @pid) pid=$value said=; for value in $early; do kill -s \"$value\" \"$pid\"; done ;;\n"
    "    @signal) lsched_pass_on \"$value\" ;;\n"
    "    @time) set -- ${value//[^0-9 ]/}; pid= times=$((10#$1)):$((10#$2 + 10#$3)) ;;\n"
    "    @status) status=$value; ((status > 128)) && [[ $said ]] || how=exit ;;\n"
    "    @end) break ;;\n"
    "    ?*) said=1 ;;\n"
    "    esac\n"
    "    [[ $pid && $lsched_state ]] && lsched_measure\n"
    "    ((pause = pause > 800 ? 1000 : pause * 9 / 8))\n"
    "  done\n"
    "  lsched_count_kills\n"
    "  [[ $kills == \"$before\" ]] || calm=\n"
    "  echo \"$how $status $times:$peak $calm\"\n"
    "}\n";

/* Slurm sends CONT and then TERM before it stops a job, so an end without any signal is the
 * command's own, and is recorded as calm; but for its memory it kills the processes one by one,
 * after a line in the log. The script dies as the command did, so that Slurm's record
 * is true too. A shell started in the background ignores INT and QUIT unless they are reset.
 * A wait that a signal interrupts can lose the child, and a second would then never return. */
static const char run[] =
    "lsched_enter || lsched_give_up directory\n"
    "lsched_open || lsched_give_up output\n"
    "coproc lsched_watcher { lsched_watch 2>/dev/null; }\n"
    "exec 5>&\"${lsched_watcher[1]}\" 6<&\"${lsched_watcher[0]}\" 8>&1 9>&2 2>/dev/null\n"
    "lsched_stopped= lsched_signals=0 lsched_waited=137\n"
    "for lsched_word in " FORWARDED "; do\n"
    "  trap \"((++lsched_signals)); echo '   @signal $lsched_word' >&5\" $lsched_word\n"
    "done\n"
    "trap '((++lsched_signals)); lsched_stopped=stopped-; echo \"   @signal TERM\" >&5' TERM\n"
    "trap '((++lsched_signals))' CONT PIPE\n"
    "SECONDS=0\n"
    "{ trap - INT QUIT; exec \"$BASH\" -p \"$0\" \"$lsched_task\" >&5 2>&5 5>&- 6<&-; } <&0 &\n"
    "lsched_announce start\n"
    "while kill -0 $!; do\n"
    "  wait $!\n"
    "  lsched_waited=$?\n"
    "done\n"
    "echo '   @end' >&5\n"
    "until read -r -u 6 lsched_how lsched_status lsched_used lsched_calm || (($? <= 128)); do :; done\n"
    "[[ $lsched_how ]] || lsched_how=exit lsched_status=$lsched_waited lsched_used=0:0:0\n"
    "[[ $lsched_how == signal ]] && lsched_calm= lsched_status=$((lsched_status - 128))\n"
    "((lsched_signals > 0 || lsched_status == 137)) && lsched_calm=\n"
    "[[ $lsched_has_log ]] && read -r -N 65536 lsched_word <\"$lsched_state/$lsched_self.log\"\n"
    "[[ $lsched_word == *'memory limit'* ]] && lsched_calm=\n"
    "lsched_record \"$lsched_stopped$lsched_how:$lsched_status:$SECONDS:$lsched_used:$lsched_calm\"\n"
    "[[ $lsched_how == exit ]] && exit \"$lsched_status\"\n"
    "ulimit -c 0\n"
    "exec /bin/sh -c 'kill -$0 $$; exit $(($0 + 128))' \"$lsched_status\"\n";
/* clang-format on */

void lsched__wrapper_add(struct text *script)
{
    lsched__text_add(script, inner_shell);
    lsched__text_add(script, claim);
    lsched__text_add(script, watcher);
    lsched__text_add(script, run);
}
