"""Time a running site through its pages and API. It needs Linux and `redis-server`.

python -m benchmarks.site DATA [--only searching redis training importing endurance crowd]
"""

import io
import socket
import subprocess
import tempfile
import zipfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.inputs import small_portraits, zoo_models
from benchmarks.peer import Peer
from benchmarks.running import DFI, Site, seconds, until
from benchmarks.speed import Identifier, milliseconds

PARTS = ("searching", "redis", "training", "importing", "endurance", "crowd")
Lines = Iterator[str]


def _zipped(paths: Iterable[Path], root: Path) -> dict[str, tuple[str, bytes]]:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in paths:
            archive.write(path, path.relative_to(root))
    return {"archive": ("photos.zip", buffer.getvalue())}


def _median_ms(work: Callable[[Path], object], paths: list[Path]) -> float:
    return 1000 * median(seconds(partial(work, path)) for path in paths)


class SiteBenchmark:
    """Each of `PARTS` is a method that starts a site and yields its measurements."""

    def __init__(self, data: Path) -> None:
        self.data = data
        self.photos = small_portraits(data)
        self.command = Identifier(data)
        with Site() as site:
            self._import(site, sorted(data.glob("london/people/*/neutral.jpg"))[:10])

    def _import(self, site: Site, paths: list[Path]) -> None:
        archive = _zipped(paths, paths[0].parent.parent)
        site.finish(site.call("import/", archive, consent_purpose="Benchmark", wait=0))

    def importing(self) -> Lines:
        """Time an import beside the peer's loop."""
        first, *paths = sorted(self.data.glob("lfw/people/*/*_0001.jpg"))[:501]
        with Site() as site:
            self._import(site, [first])
            ours = 1000 * seconds(lambda: self._import(site, paths)) / len(paths)
        peer = milliseconds(Peer(zoo_models()).loop, paths[:100])
        yield f"Import, a photo: {ours:.0f} ms; peer's bare loop {peer:.0f} ms; {ours / peer:.2f}"

    def _calls(self, site: Site) -> Lines:
        own = _median_ms(self.command.one, self.photos[:60])
        call = _median_ms(site.identify, self.photos[:60])
        yield f"One API call: {call:.0f} ms, {call - own:.0f} above the pipeline's {own:.0f}"
        with ThreadPoolExecutor(16) as pool:
            crowded = milliseconds(lambda some: list(pool.map(site.identify, some)), self.photos)
        alone = milliseconds(self.command.many, self.photos)
        yield f"16 clients: {1000 / crowded:.0f} a second, {alone / crowded:.0%} of the command's"

    def _by_page(self, site: Site) -> float:
        def upload(path: Path) -> None:
            shown = site.page("/", {"photos": path.read_bytes()}, method="appearance")
            assert "Star-net" in shown

        return _median_ms(upload, self.photos[:30])

    def searching(self) -> Lines:
        """Time the start-up, a page and API calls on the embedded broker."""
        yield f"dfi --help: {seconds(lambda: subprocess.check_output([*DFI, '--help'])):.2f} s"
        with Site() as site:
            yield f"Serving after {site.serving_after:.1f} s, ready after {site.ready_after:.1f} s"
            yield f"Upload to result page: {self._by_page(site):.0f} ms"
            yield from self._calls(site)

    def redis(self) -> Lines:
        """Time API calls on Redis."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                with Site(DFI_BROKER_URL=f"redis://127.0.0.1:{port}/0") as site:
                    yield from self._calls(site)
            finally:
                server.terminate()

    def training(self) -> Lines:
        """Train by one recipe for half a minute, from the site and from the command."""
        folder = Path(self.data, "300w/train")
        paths = sorted(folder.iterdir())[:400]
        with Site() as site:
            dataset = site.call("datasets/import/", _zipped(paths, folder), wait=60)["id"]

            def launch() -> str:
                fields = {"recipe": "fine-tune", "start_from": 1, "minutes": 0.5}
                return f"runs/{site.call('runs/', dataset=dataset, **fields)['id']}/"

            run = launch()
            site.finish(site.call(run)["job"])
            rate = site.call(run)["status"]["images_per_second"]
            yield f"From the page: {rate:.0f} images a second"
            run = launch()
            until(lambda: site.call(run)["history"])
            yield f"Upload to result page, during training: {self._by_page(site):.0f} ms"
            site.finish(site.call(run)["job"])
        with tempfile.TemporaryDirectory() as out:
            options = ["--recipe", "fine-tune", "--minutes", "0.5", "--out", out]
            command = [*DFI, "train", str(folder), *options]
            printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        yield f"From the command: {printed.partition(' at ')[2].strip()}"

    def endurance(self) -> Lines:
        """Follow the search worker's memory over 10,000 searches."""
        with Site() as site:
            for number in range(1250):
                at = 8 * number % (len(self.photos) - 8)
                site.identify(*self.photos[at : at + 8])
                if number + 1 in {125, 625, 1250}:
                    yield f"After {8 * (number + 1):,} searches: {site.worker_megabytes():.0f} MB"

    def crowd(self) -> Lines:
        """Time searches and pages with 100,000 subjects."""
        from benchmarks import crowd

        with Site() as site:
            few = _median_ms(site.identify, self.photos[:60])
        crowd.add(100_000)
        with Site() as site:
            many = _median_ms(site.identify, self.photos[:60])
            yield f"100,000 subjects: ready after {site.ready_after:.0f} s"
            yield f"An API call: {many:.0f} ms, {many - few:.0f} more than without them"
            photo = sorted(self.data.glob("london/people/*/neutral.jpg"))[-1]
            site.call("enrol/", {"photos": photo.read_bytes()}, name="New", consent_purpose="B")
            took = seconds(lambda: site.identify(photo))
            assert site.identify(photo)[0]["faces"][0]["candidates"][0]["subject"] == "New"
            yield f"The first search for a new subject: {1000 * took:.0f} ms"
            pages = ("/", "/searches/", "/subjects/", "/subjects/?page=2000", "/subjects/?q=777")
            for path in (*pages, "/subjects/?order=-created", "/subjects/1/", "/subjects/1/merge/"):
                took = median(seconds(partial(site.page, path)) for _ in range(5))
                yield f"{path}: {1000 * took:.0f} ms"
            yield f"The search worker: {site.worker_megabytes():.0f} MB"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    benchmark = SiteBenchmark(options.data)
    for part in options.only:
        print(f"{part.capitalize()}:")
        for line in getattr(benchmark, part)():
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
