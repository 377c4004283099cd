"""The job that the flags of `run` or `submit` describe."""

from provision.cli.options.jobs import JobOptions
from provision.training.jobs.description import (
    Job,
    checked_command,
    checked_image,
    checked_name,
    parse_size,
)
from provision.training.jobs.variables import read_variables


def parse_job(options: JobOptions) -> Job:
    return Job(
        checked_name(options.name),
        checked_image(options.image),
        checked_command(options.command),
        1 if options.gpu_count is None else options.gpu_count,
        read_variables(options.env, options.env_file),
        parse_size(options.shm_size) if options.shm_size else None,
    )
