/* A bash function that samples memory on a node. It raises `peak`, in KiB, to the sum over the tree
 * of processes below `pid`, or to the high-water mark of one of them. */
#ifndef LSCHED_BACKEND_SLURM_MEASURE_H
#define LSCHED_BACKEND_SLURM_MEASURE_H

/* clang-format off */
#define MEASURE_FUNCTION \
    "lsched_measure() {\n" \
    "  local total=0 next key amount file tree=(\"$pid\") children\n" \
    "  for ((next = 0; next < ${#tree[@]}; next++)); do\n" \
    "    while read -r key amount _; do\n" \
    "      [[ $key == VmHWM: ]] && ((amount > peak)) && peak=$amount\n" \
    "      [[ $key == VmRSS: ]] && ((total += amount)) && break\n" \
    "    done <\"/proc/${tree[next]}/status\"\n" \
    "    for file in \"/proc/${tree[next]}\"/task/*/children; do\n" \
    "      children=()\n" \
    "      read -ra children <\"$file\"\n" \
    "      tree+=(\"${children[@]}\")\n" \
    "    done\n" \
    "  done\n" \
    "  ((total > peak)) && peak=$total\n" \
    "}\n"
/* clang-format on */

#endif
