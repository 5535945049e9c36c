"""Sending a photo that was held with a question back to a worker."""

from accounts.models import User
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job, Queue
from identification.models import Enrolment, EnrolmentState

ENROL = "identification.enrol"


def examine_again(user: User, rows: list[Enrolment]) -> Job:
    """Start the job that settles these held photos. They stay in their first job's report."""
    job = jobs.start(user, ENROL, Queue.SEARCH)
    for row in rows:
        row.state = EnrolmentState.WAITING
        row.message = ""
        row.resembles = None
        row.answer_job = job
        row.save()
    return job
