"""Rule `simulate`."""

from lagwise.data.runs import Run, random_stream, write_runs
from lagwise.stages.job import Job, resolve


def run(job: Job, inputs: list[str], outputs: list[str]) -> None:
    """Draw a truth and a sample for each cell and seed."""
    generator, observe = resolve(job["generator"]), resolve(job["observe"])
    runs = []
    for cell in job["cells"]:
        settings = job["settings"] | cell
        # A learning curve follows one truth over all its sizes.
        identity = {name: value for name, value in settings.items() if name != "n_sequences"}
        for seed in job["seeds"]:
            rng = random_stream(job["generator"], identity, seed)
            seen = observe(generator(rng, **settings), random_stream("columns", seed))
            seen["facts"]["lags"] = settings["lags"]
            runs.append(Run(cell, seed, **seen))
    write_runs(runs, outputs[0], job)
