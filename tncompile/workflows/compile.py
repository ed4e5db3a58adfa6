"""From a target to a certified circuit."""

from collections.abc import Callable, Iterable
from dataclasses import asdict

from tncompile.checkpoint import checkpointed
from tncompile.errors import InputError
from tncompile.files import FilePath, check_outputs, tentative_folder
from tncompile.hamiltonians.embedding import placed
from tncompile.hamiltonians.load import describe
from tncompile.options import Options, series_times
from tncompile.tensors.machine import own_machine
from tncompile.workflows.job import Progress
from tncompile.workflows.problem import read_problem
from tncompile.workflows.results.command import command_line
from tncompile.workflows.results.result import Result
from tncompile.workflows.series import Series, read_series, series_files, solve_series
from tncompile.workflows.solve import Solver
from tncompile.workflows.start import start_to_prepare, state_name

# A checkpoint holds whatever these are. Those that name a file count by its content.
NOT_THE_JOB = "max_seconds", "format", "device", "state", "coupling"


def compile(
    target: object,
    time: float | None = None,
    *,
    times: Iterable[float] | str | None = None,
    state: object = None,
    error: float | None = None,
    depth: int | None = None,
    gate: str | None = None,
    basis: str = "portable",
    ansatz: str = "blocks",
    conserve: str | None = None,
    gate_error: float | None = None,
    train: str | None = None,
    samples: int | None = None,
    cost: str = "global",
    tied: bool = False,
    certify: str | None = None,
    engine: str | None = None,
    worst_case: bool = False,
    qubits: int | None = None,
    qubit_order: str | None = None,
    key: str | None = None,
    coupling: object = None,
    placement: Iterable[int] | str | None = None,
    checkpoint: FilePath | None = None,
    device: str = "cpu",
    output: FilePath | None = None,
    format: str = "qasm2",
    report: FilePath | None = None,
    max_seconds: float | None = None,
    seed: int = 0,
    quiet: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Result | Series:
    """Compile exp(−i·target·time), a circuit or a unitary, and certify the result's error.

    With `error`, the circuit is the shallowest found that meets it. With `depth`, it is the most
    accurate one within that two-qubit depth. With `gate_error`, it is the one that a noisy device
    would run best. Ctrl-C and `max_seconds` end the search with the best circuit so far.
    With `state`, it holds for that start state only. With `times`, the result is a `Series`.
    docs/reference.md explains every option. Bad input raises `InputError`.
    """
    options = Options.checked(
        time=time, error=error, depth=depth, gate=gate, basis=basis, ansatz=ansatz,
        conserve=conserve, gate_error=gate_error, qubits=qubits, format=format,
        train=train, samples=samples, cost=cost, tied=tied, certify=certify, worst_case=worst_case,
        qubit_order=qubit_order, key=key, coupling=coupling, max_seconds=max_seconds, seed=seed,
        device=device, engine=engine, placement=placement, state=state_name(state),
    ).with_a_goal()  # fmt: skip
    listed = None if times is None else series_times(times)
    if listed and time is not None:
        raise InputError("give either --time or --times")
    command = command_line(compile, locals() | {"times": listed, "placement": options.placement})
    with (
        tentative_folder(output if listed else None),
        own_machine(options.max_seconds, catch_interrupt=True, device=options.device) as budget,
    ):
        outputs = series_files(output, listed) if listed else [output]
        check_outputs([*outputs, report, checkpoint], [target, coupling, state])
        options = placed(target, options)
        problems = (
            read_series(target, options, listed) if listed else [read_problem(target, options)]
        )
        layouts = () if state is None else dict.fromkeys(it.layout for it in problems)
        starts = {layout: start_to_prepare(state, layout, budget, options) for layout in layouts}
        with checkpointed(checkpoint, lambda: (problems, [*starts.values()], _settings(options))):
            listener = None if quiet else progress
            solver = Solver(describe(target), starts, options, budget, listener, command)
            result = solve_series(solver, problems, listed) if listed else solver.solve(problems[0])
        result.write(output, report)
    return result


def _settings(options: Options) -> list[tuple[str, object]]:
    """Those that identify a job. Defaults are left out, so that a new option changes nothing."""
    defaults = asdict(Options())
    given = sorted(asdict(options).items())
    return [it for it in given if it[0] not in NOT_THE_JOB and it[1] != defaults[it[0]]]
