"""The structs of the public headers, under their C names."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_int32,
    c_int64,
    c_size_t,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
    sizeof,
)


class Sized(Structure):
    """A struct that starts with its own size. Fields are given by keyword and not range-checked."""

    def __init__(self, **fields: object) -> None:
        super().__init__(sizeof(self), **fields)


class lsched(Structure):
    """Opaque."""


class lsched_backend(Structure):
    """Opaque."""


class lsched_driver(Structure):
    """Opaque."""


class lsched_feed(Structure):
    """Opaque."""


class lsched_error(Structure):
    _fields_ = (("message", c_char * 512),)


class lsched_allocator(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("allocate", CFUNCTYPE(c_void_p, c_void_p, c_size_t)),
        ("release", CFUNCTYPE(None, c_void_p, c_void_p)),
        ("context", c_void_p),
    )


class lsched_resources(Structure):
    _fields_ = (
        ("millicores", c_int64),
        ("memory_bytes", c_int64),
        ("disk_bytes", c_int64),
        ("milligpus", c_int64),
        ("named", c_int64 * 12),
        ("stated", c_uint64),
    )


class lsched_options(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("order", c_uint32),
        ("placement", c_uint32),
        ("now_ns", c_int64),
        ("reserve_after_ns", c_int64),
        ("half_life_ns", c_int64),
        ("allocator", POINTER(lsched_allocator)),
        ("first_token", c_uint64),
    )


class lsched_assignment(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("attempt", c_uint32),
        ("task", c_uint64),
        ("worker", c_uint64),
        ("token", c_uint64),
        ("gpu_devices", c_uint64),
        ("time_limit_ns", c_int64),
        ("grant", lsched_resources),
    )


class lsched_event(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("kind", c_uint32),
        ("time_ns", c_int64),
        ("task", c_uint64),
        ("worker", c_uint64),
        ("token", c_uint64),
        ("other_task", c_uint64),
        ("data", c_uint64),
    )


class lsched_change(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("time_ns", c_int64),
        ("task", c_uint64),
        ("worker", c_uint64),
        ("token", c_uint64),
        ("old_state", c_uint32),
        ("state", c_uint32),
    )


class lsched_stats(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("now_ns", c_int64),
        ("tasks", c_uint64 * 16),
        ("workers", c_uint64),
        ("assignments", c_uint64),
        ("evaluations", c_uint64),
        ("index_visits", c_uint64),
        ("total", lsched_resources),
        ("used", lsched_resources),
    )


class lsched_limit(Structure):
    _fields_ = (
        ("flags", c_uint64),
        ("max_running", c_uint64),
        ("max_queued", c_uint64),
        ("resources", lsched_resources),
    )


class lsched_qos_spec(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("name", c_char_p),
        ("priority", c_int32),
        ("usage_factor_milli", c_uint32),
        ("limit", lsched_limit),
        ("per_account", lsched_limit),
        ("max_request", lsched_resources),
        ("min_request", lsched_resources),
        ("max_time_limit_ns", c_int64),
        ("min_run_time_ns", c_int64),
    )


class lsched_load(Structure):
    _fields_ = (
        ("running", c_uint64),
        ("queued", c_uint64),
        ("reserved_for", c_uint64),
        ("used", lsched_resources),
    )


class lsched_qos_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("name", c_char * 128),
        ("priority", c_int32),
        ("usage_factor_milli", c_uint32),
        ("limit", lsched_limit),
        ("per_account", lsched_limit),
        ("max_request", lsched_resources),
        ("min_request", lsched_resources),
        ("max_time_limit_ns", c_int64),
        ("load", lsched_load),
        ("min_run_time_ns", c_int64),
    )


class lsched_account_spec(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("name", c_char_p),
        ("parent", c_char_p),
        ("shares", c_uint32),
        ("reserved", c_uint32),
        ("limit", lsched_limit),
    )


class lsched_account_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("shares", c_uint32),
        ("name", c_char * 128),
        ("parent", c_char * 128),
        ("limit", lsched_limit),
        ("load", lsched_load),
    )


class lsched_job_spec(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("id", c_uint64),
        ("argv", POINTER(c_char_p)),
        ("environment", POINTER(c_char_p)),
        ("directory", c_char_p),
        ("stdout_path", c_char_p),
        ("stderr_path", c_char_p),
        ("qos", c_char_p),
        ("sbatch_options", c_char_p),
        ("key", c_char_p),
        ("resources", lsched_resources),
        ("time_limit_ns", c_int64),
        ("priority", c_int64),
        ("max_requeues", c_uint64),
        ("name", c_char_p),
        ("slurm_dependency", c_char_p),
        ("slurm_comment", c_char_p),
        ("worker", c_uint64),
    )


class lsched_job_update(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("kind", c_uint32),
        ("id", c_uint64),
        ("requeues", c_uint32),
        ("wait", c_uint32),
        ("outcome", c_uint32),
        ("exit_code", c_int32),
        ("signal", c_int32),
        ("flags", c_uint32),
        ("run_time_ns", c_int64),
        ("native_id", c_char * 48),
        ("message", c_char * 512),
        ("peak_memory_bytes", c_int64),
        ("cpu_time_ns", c_int64),
        ("start_time_ns", c_int64),
        ("answer", c_uint32),
        ("reserved", c_uint32),
        ("node", c_char * 128),
    )


class lsched_job_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("id", c_uint64),
        ("state", c_uint32),
        ("wait", c_uint32),
        ("outcome", c_uint32),
        ("requeues", c_uint32),
        ("start_time_ns", c_int64),
        ("native_id", c_char * 48),
        ("node", c_char * 128),
        ("reason", c_char * 512),
    )


class lsched_blocker(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("reason", c_uint32),
        ("scope", c_uint32),
        ("resource", c_uint32),
        ("needed", c_int64),
        ("available", c_int64),
        ("total", c_int64),
        ("until_ns", c_int64),
        ("worker", c_uint64),
        ("other_task", c_uint64),
        ("qos", c_char * 128),
        ("account", c_char * 128),
        ("text", c_char * 512),
        ("data", c_uint64),
        ("name", c_char * 128),
        ("task_ahead", c_uint64),
        ("account_ahead", c_char * 128),
    )


class lsched_task_filter(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("states", c_uint32),
        ("reasons", c_uint32),
        ("scope", c_uint32),
        ("qos", c_char_p),
        ("account", c_char_p),
        ("worker", c_uint64),
    )


class lsched_driver_options(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("allocator", POINTER(lsched_allocator)),
        ("window", c_uint32),
        ("batch", c_uint32),
        ("max_in_flight", c_uint64),
    )


class lsched_driver_event(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("kind", c_uint32),
        ("task", c_uint64),
        ("state", c_uint32),
        ("flags", c_uint32),
        ("assignment", POINTER(lsched_assignment)),
        ("update", POINTER(lsched_job_update)),
        ("decision", POINTER(lsched_event)),
    )


class lsched_local_options(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("allocator", POINTER(lsched_allocator)),
        ("grace_ns", c_int64),
    )


class lsched_srun_options(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("allocator", POINTER(lsched_allocator)),
        ("grace_ns", c_int64),
    )


class lsched_srun_node(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("worker", c_uint64),
        ("total", lsched_resources),
        ("name", c_char * 128),
    )


class lsched_sbatch_request(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("resources", lsched_resources),
        ("time_limit_ns", c_int64),
        ("priority", c_int64),
        ("nodes", c_uint64),
        ("dependency_count", c_uint64),
        ("dependencies", POINTER(c_char_p)),
        ("job_name", c_char_p),
        ("qos", c_char_p),
        ("partition", c_char_p),
        ("account", c_char_p),
        ("directory", c_char_p),
        ("gres", c_char_p),
        ("options", c_char_p),
        ("slurm_only", c_char_p),
        ("command", c_char_p),
        ("unknown", c_char_p),
    )


class lsched_slurm_options(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("allocator", POINTER(lsched_allocator)),
        ("name", c_char_p),
        ("state_directory", c_char_p),
        ("command_directory", c_char_p),
        ("qos", c_char_p),
        ("partition", c_char_p),
        ("sbatch_options", c_char_p),
        ("gpu_qos", c_char_p),
        ("gpu_partition", c_char_p),
        ("gpu_sbatch_options", c_char_p),
        ("poll_interval_ns", c_int64),
        ("max_poll_interval_ns", c_int64),
        ("command_timeout_ns", c_int64),
        ("max_commands", c_uint32),
        ("max_array_size", c_uint32),
        ("nice_spread", c_uint32),
        ("max_nice", c_uint32),
        ("max_renices", c_uint32),
        ("held_priority", c_uint32),
        ("max_releases", c_uint32),
        ("reserved", c_uint32),
    )


class lsched_slurm_cluster(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("has_accounting", c_uint32),
        ("version_major", c_uint32),
        ("version_minor", c_uint32),
        ("nodes", c_uint32),
        ("max_array_size", c_uint32),
        ("total", lsched_resources),
    )


class lsched_slurm_job(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("wait", c_uint32),
        ("id", c_uint64),
        ("priority", c_int64),
        ("nice", c_int64),
        ("native_id", c_char * 48),
        ("state", c_char * 32),
        ("reason", c_char * 128),
    )


class lsched_slurm_earlier_job(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("state", c_uint32),
        ("native_id", c_char * 48),
        ("name", c_char * 128),
    )


class lsched_slurm_stats(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("commands", c_uint64),
        ("failed_commands", c_uint64),
        ("submissions", c_uint64),
        ("polls", c_uint64),
        ("lookups", c_uint64),
        ("renices", c_uint64),
        ("releases", c_uint64),
        ("skipped_lines", c_uint64),
    )


class lsched_task_spec(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("id", c_uint64),
        ("request", lsched_resources),
        ("priority", c_int64),
        ("time_limit_ns", c_int64),
        ("not_before_ns", c_int64),
        ("qos", c_char_p),
        ("account", c_char_p),
        ("failure_retries", c_uint32),
        ("loss_retries", c_uint32),
        ("worker", c_uint64),
        ("labels", POINTER(c_char_p)),
        ("label_count", c_size_t),
        ("any_labels", POINTER(c_char_p)),
        ("any_label_count", c_size_t),
        ("preferred", POINTER(c_uint64)),
        ("preferred_count", c_size_t),
        ("dependencies", POINTER(c_uint64)),
        ("dependency_count", c_size_t),
        ("inputs", POINTER(c_uint64)),
        ("input_count", c_size_t),
        ("local_inputs", POINTER(c_uint64)),
        ("local_input_count", c_size_t),
        ("slot", c_char_p),
        ("category", c_char_p),
        ("not_after_ns", c_int64),
        ("min_worker_life_ns", c_int64),
        ("min_millicores", c_int64),
        ("min_memory_bytes", c_int64),
        ("min_disk_bytes", c_int64),
    )


class lsched_requeue(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("cause", c_uint32),
        ("reserved", c_uint32),
        ("delay_ns", c_int64),
        ("time_limit_ns", c_int64),
        ("request", lsched_resources),
    )


class lsched_task_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("id", c_uint64),
        ("state", c_uint32),
        ("attempts", c_uint32),
        ("failures", c_uint32),
        ("losses", c_uint32),
        ("priority", c_int64),
        ("time_limit_ns", c_int64),
        ("not_before_ns", c_int64),
        ("worker", c_uint64),
        ("token", c_uint64),
        ("gpu_devices", c_uint64),
        ("request", lsched_resources),
        ("used", lsched_resources),
        ("qos", c_char * 128),
        ("account", c_char * 128),
        ("started_ns", c_int64),
        ("reserved_worker", c_uint64),
        ("needs", lsched_resources),
    )


class lsched_tally(Structure):
    _fields_ = (
        ("low", c_uint64),
        ("high", c_uint64),
    )


class lsched_usage(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("used", lsched_tally * 16),
        ("billed", lsched_tally),
        ("own_billed", lsched_tally),
    )


class lsched_worker_spec(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("id", c_uint64),
        ("total", lsched_resources),
        ("outside", lsched_resources),
        ("end_ns", c_int64),
        ("labels", POINTER(c_char_p)),
        ("label_count", c_size_t),
        ("max_unretrieved", c_uint64),
        ("max_request", lsched_resources),
    )


class lsched_worker_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("id", c_uint64),
        ("end_ns", c_int64),
        ("reserved_for", c_uint64),
        ("tasks", c_uint64 * 16),
        ("total", lsched_resources),
        ("outside", lsched_resources),
        ("used", lsched_resources),
        ("free", lsched_resources),
        ("gpu_used", c_uint16 * 64),
        ("replica_bytes", c_int64),
    )


class lsched_resource_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("total", c_int64),
        ("weight_amount", c_int64),
        ("weight_millicores", c_int64),
    )


class lsched_reason_counts(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("tasks", c_uint64 * 32),
    )


class lsched_category_spec(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("name", c_char_p),
        ("request", lsched_resources),
        ("peak_memory_bytes", c_int64),
    )


class lsched_category_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("name", c_char * 128),
        ("request", lsched_resources),
        ("peak_memory_bytes", c_int64),
        ("tasks", c_uint64),
    )


class lsched_data_spec(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("id", c_uint64),
        ("bytes", c_int64),
    )


class lsched_data_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("id", c_uint64),
        ("bytes", c_int64),
        ("replicas", c_uint64),
        ("readers", c_uint64),
    )


class lsched_replica_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("data", c_uint64),
        ("worker", c_uint64),
        ("users", c_uint64),
    )


class lsched_pause_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("until_ns", c_int64),
        ("reason", c_char * 128),
    )


class lsched_slots_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("total", c_uint32),
        ("used", c_uint32),
        ("pool", c_char * 128),
    )


class lsched_demand(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("tasks", c_uint64),
        ("total", lsched_resources),
        ("largest", lsched_resources),
    )


class lsched_save_options(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("write", CFUNCTYPE(c_int32, c_void_p, c_void_p, c_size_t)),
        ("context", c_void_p),
        ("wall_time_ns", c_int64),
        ("note", c_void_p),
        ("note_bytes", c_size_t),
    )


class lsched_snapshot_info(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("version", c_uint32),
        ("now_ns", c_int64),
        ("wall_time_ns", c_int64),
        ("note", c_void_p),
        ("note_bytes", c_size_t),
    )


class lsched_restore_options(Sized):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("elapsed_ns", c_int64),
        ("now_ns", c_int64),
        ("first_token", c_uint64),
        ("allocator", POINTER(lsched_allocator)),
    )
