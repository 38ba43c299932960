"""How many cores to use."""

from prequential_cli.errors import InputError


def core_count(jobs: int | None) -> int:
    """`jobs`, or by default all the cores that this process may use."""
    if jobs is None:
        from joblib import cpu_count

        return int(cpu_count())
    if jobs < 1:
        raise InputError(f"jobs must be 1 or more, or None for all cores, not {jobs}.")
    return jobs
