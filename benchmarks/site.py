"""Time a running site through its pages and API. It needs Linux, Redis and PostgreSQL.

python -m benchmarks.site DATA [--only PART ...]
"""

import io
import subprocess
import tempfile
import zipfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean, median

from benchmarks.inputs import small_portraits, twelve_megapixels, zoo_models
from benchmarks.locks import LoggedPostgres
from benchmarks.peer import Peer
from benchmarks.running import DFI, Site, seconds, until
from benchmarks.speed import Identifier, milliseconds
from dfi.media import images
from tests.server.servers import Redis

# In the order in which they run. Imports come first, since for a minute they yield to a search.
PARTS = (
    "importing",
    "sharing",
    "searching",
    "redis",
    "postgresql",
    "training",
    "endurance",
    "crowd",
)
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
        self.enrolled = sorted(data.glob("london/people/*/neutral.jpg"))[:10]
        self._newcomers = iter(sorted(data.glob("lfw/people/*/*_0001.jpg")))
        with Site() as site:
            self._import(site, self.enrolled)

    def _import(self, site: Site, paths: list[Path]) -> float:
        """Import a zip of these people, and return its job's milliseconds for a photo."""
        archive = _zipped(paths, paths[0].parent.parent)
        job = site.call("import/", archive, consent_purpose="Benchmark", wait=0)
        return 1000 * site.finish(job) / len(paths)

    def _new_people(self, count: int) -> list[Path]:
        return list(islice(self._newcomers, count))

    def importing(self) -> Lines:
        """Time an import beside the peer's loop."""
        with Site() as site:
            self._import(site, self._new_people(1))  # so that the worker has loaded its models
            paths = self._new_people(500)
            ours = self._import(site, paths)
        peer = milliseconds(Peer(zoo_models()).loop, paths[:100])
        yield f"Import, a photo: {ours:.0f} ms; peer's bare loop {peer:.0f} ms; {ours / peer:.2f}"

    def sharing(self) -> Lines:
        """Time an import and a re-index with one batch worker and with two, each on its core."""
        from identification.models import Photo

        with Site(workers=False) as site:
            for workers in ("One worker", "Two workers"):
                site.add_worker("batch")
                self._import(site, self._new_people(100))  # each worker loads its models
                took = self._import(site, self._new_people(300))
                yield f"{workers}, importing: {took:.0f} ms a photo"
                took = 1000 * site.finish(site.call("models/1/activate/", wait=0))
                yield f"{workers}, re-indexing: {took / Photo.objects.count():.0f} ms a photo"

    def _crowded(self, site: Site) -> float:
        """Time a photo in milliseconds, while 16 clients each send their next upon an answer."""
        with ThreadPoolExecutor(16) as pool:
            return milliseconds(lambda some: list(pool.map(site.identify, some)), self.photos)

    def _calls(self, site: Site) -> Lines:
        some = self.photos[:60]
        own = _median_ms(self.command.one, some)
        before = site.cpu_seconds()
        call = _median_ms(site.identify, some)
        used = {part: now - before[part] for part, now in site.cpu_seconds().items()}
        yield f"One API call: {call:.0f} ms, {call - own:.0f} above the pipeline's {own:.0f}"
        shares = (f"{part} {1000 * spent / len(some):.0f} ms" for part, spent in used.items())
        yield f"Its processor time: {', '.join(shares)}"
        crowded = self._crowded(site)
        alone = milliseconds(self.command.many, self.photos)
        yield f"16 clients: {1000 / crowded:.0f} a second, {alone / crowded:.0%} of the command's"
        calls = [self.photos[at : at + 8] for at in range(0, len(self.photos), 8)]
        with ThreadPoolExecutor(16) as pool:
            took = seconds(lambda: list(pool.map(lambda call: site.identify(*call), calls)))
        rate = len(self.photos) / took
        yield f"With 8 photos a call: {rate:.0f} a second, {rate * alone / 1000:.0%}"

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
            yield self._large_call(site)

    def _large_call(self, site: Site) -> str:
        with tempfile.TemporaryDirectory() as folder:
            large = [Path(folder, f"{path.parent.name}.jpg") for path in self.enrolled]
            for path, small in zip(large, self.enrolled, strict=True):
                path.write_bytes(images.to_jpeg(twelve_megapixels(images.read(small)), quality=90))
            own = _median_ms(self.command.one, large)
            call = _median_ms(site.identify, large)
        return f"With 12 megapixels: {call:.0f} ms, {call - own:.0f} above the pipeline's {own:.0f}"

    def redis(self) -> Lines:
        """Time API calls on Redis."""
        with Redis() as redis, Site(**redis.settings) as site:
            yield from self._calls(site)

    def postgresql(self) -> Lines:
        """Time one search worker and two, each on its core, and their hold on the global lock."""
        with LoggedPostgres() as database:
            with Site(**database.settings) as site:
                self._import(site, self.enrolled)
            with Site(workers=False, **database.settings) as site:
                for workers in ("One worker", "Two workers"):
                    site.add_worker("search")
                    yield f"{workers}: {1000 / self._crowded(site):.0f} searches a second"
                with database.lock_times() as times, ThreadPoolExecutor(16) as pool:
                    list(pool.map(site.identify, self.photos))
        yield f"A search holds the lock for {fmean(times.held):.1f} ms"
        yield f"A search waits for the lock for {fmean(times.waited):.2f} ms"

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
    for part in sorted(options.only, key=PARTS.index):
        print(f"{part.capitalize()}:")
        for line in getattr(benchmark, part)():
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
