"""The retention of finished jobs."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest

from facetell.batch.scan_task import ScanRequest
from facetell.server import jobs
from tests.support.scan_outputs import create_photo_output


@pytest.fixture
def queue():
    pool = SimpleNamespace(size=1, run=lambda request, *_: create_photo_output(request.name))
    with closing(jobs.JobQueue(pool, capacity=1)) as queue:
        yield queue


async def run_job(queue):
    with queue.reserve_slot() as job:
        queue.start_job(job, ScanRequest(job.upload_path, "a.jpg"))
    await job.ended.wait()
    return job


def test_job_expires_unless_a_lookup_renews_it(queue, monkeypatch):
    async def run_scenario():
        loop, clock = asyncio.get_running_loop(), SimpleNamespace(seconds=0)
        monkeypatch.setattr(loop, "time", lambda: clock.seconds)
        polled_job, abandoned_job = await run_job(queue), await run_job(queue)
        for _ in range(3):
            clock.seconds += 0.75 * jobs.JOB_TTL_SECONDS
            await asyncio.sleep(0)
            assert queue.find_job(polled_job.id)
        assert not queue.find_job(abandoned_job.id)

    asyncio.run(run_scenario())


def test_oldest_jobs_are_evicted_over_the_memory_limit(queue, monkeypatch):
    async def run_scenario():
        finished_jobs = [await run_job(queue)]
        monkeypatch.setattr(jobs, "MAX_RETAINED_BYTES", 2.5 * finished_jobs[0].scan.byte_count)
        finished_jobs += [await run_job(queue) for _ in range(3)]
        assert [bool(queue.find_job(job.id)) for job in finished_jobs] == [False, False, True, True]

    asyncio.run(run_scenario())
