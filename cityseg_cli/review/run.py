"""Starting a review."""

from contextlib import ExitStack
from pathlib import Path

from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.clouds.units.declarations import Kind
from cityseg_cli.errors import CitysegError
from cityseg_cli.inference.options import SegmentOptions
from cityseg_cli.review.candidates import CandidateFinder
from cityseg_cli.review.corrections import Corrections
from cityseg_cli.review.history import History
from cityseg_cli.review.outputs import Advance, Outputs, Segment
from cityseg_cli.review.page import Page
from cityseg_cli.review.server import ReviewServer, listening_socket
from cityseg_cli.training.teaching.session import Session


def start_review(
    source: Path,
    examples: Path | None,
    folder: Path | None,
    options: SegmentOptions,
    port: int,
    overwrite: bool,
    segment: Segment,
    advance: Advance,
) -> ReviewServer:
    """Whatever can be refused is refused before the cloud is encoded."""
    cloud = open_cloud(source, options.reading)
    if "z" not in cloud.frame.up or cloud.frame.declared.kind is Kind.GEOCENTRIC:
        raise CitysegError(
            f"{source}: its X and Y are no map to click on. Give `cityseg teach` points with x, y and z."
        )
    if examples and examples.exists() and examples.samefile(source):
        raise CitysegError(f"{examples}: this is the cloud, which is never changed. Name another file of examples.")
    outputs = Outputs(source, folder, options, overwrite)
    history = History(examples or outputs.examples)
    with ExitStack() as on_failure:
        listener = on_failure.enter_context(listening_socket(port))
        session = Session(cloud, options, advance)
        finder = CandidateFinder(cloud, options, bool(session.grid.colour.any()))
        page = Page(Corrections(session, history), finder, history.path, outputs, segment)
        server = ReviewServer(listener, page.html, page.actions())
        on_failure.pop_all()
    return server
