"""A batch/v1 CronJob: a schedule, each of whose runs is a job of its own."""

from batchyard.jobs.kinds.batch_job import BatchJob
from batchyard.jobs.kinds.job_object import Counts, JobObject
from batchyard.kube.api import Object

# Their time to live removes them sooner, unless the schedule is a frequent one.
_KEPT_RUNS = 50


class CronJob(JobObject):
    API_VERSION, KIND, PLURAL = "batch/v1", "CronJob", "cronjobs"
    POD_OWNER_LABEL, POD_NAME_LABEL = BatchJob.POD_OWNER_LABEL, BatchJob.POD_NAME_LABEL
    TEMPLATE = "spec.jobTemplate.spec.template"
    IS_SCHEDULE = True

    counts = Counts(completions=0, succeeded=0, failed=0, succeeded_indexes="", failed_indexes="")
    wanted_pods = 0
    has_several_pods = has_ready_pods = has_succeeded = False

    @classmethod
    def around(cls, job: BatchJob, schedule: str, time_zone: str) -> "CronJob":
        own = {key: job.metadata[key] for key in ("labels", "annotations") if key in job.metadata}
        return cls.of(
            {key: value for key, value in job.metadata.items() if key not in own},
            {
                "schedule": schedule,
                "timeZone": time_zone,
                "successfulJobsHistoryLimit": _KEPT_RUNS,
                "failedJobsHistoryLimit": _KEPT_RUNS,
                "jobTemplate": {"metadata": own, "spec": job.spec},
            },
        )

    @property
    def queue_metadata(self) -> Object:
        metadata: Object = self.spec["jobTemplate"].setdefault("metadata", {})
        return metadata

    def prepare_for_queue(self, *, ttl: int, replace_ttl: bool) -> None:
        self._run.prepare_for_queue(ttl=ttl, replace_ttl=replace_ttl)

    def require_index(self, index: int | None) -> None:
        """It has no pods of its own."""

    @property
    def fewest_pods(self) -> list[int]:
        return self._run.fewest_pods

    @property
    def timetable(self) -> str:
        zone = self.spec.get("timeZone", "the cluster's time zone")
        last = self.body.get("status", {}).get("lastScheduleTime")
        verb = "Suspended, or it would run" if self.is_suspended else "Runs"
        return f'{verb} at "{self.spec["schedule"]}" in {zone}. Last run: {last or "none yet"}.'

    @property
    def _run(self) -> BatchJob:
        return BatchJob.of(self.queue_metadata, self.spec["jobTemplate"]["spec"])
