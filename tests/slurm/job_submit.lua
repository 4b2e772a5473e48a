-- The rules of the site that `with-cluster --plugin` makes, after what real sites do: jobs that name
-- no partition are routed, a partition brings its QOS, and a QOS has an old name.

local function wants_gpus(job)
    return (job.tres_per_node or job.tres_per_job or job.tres_per_task or ""):find("gpu") ~= nil
end

function slurm_job_submit(job)
    -- GPU jobs must name theirs: the default has no GPUs.
    if job.partition == nil and not wants_gpus(job) then
        job.partition = "long"
    end
    if job.partition == "gpu" then
        job.qos = "gpu-qos"
    elseif job.qos == "standard" then
        job.qos = "cpu-qos"
    end
    return slurm.SUCCESS
end

function slurm_job_modify()
    return slurm.SUCCESS
end
