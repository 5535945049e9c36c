"""The site's decisions on real photos of one group, and what it tells its administrator."""

import pytest

from benchmarks.research import ResearchData
from dfi.media import images
from identification.models import ProbeFace
from tests import photos

pytestmark = pytest.mark.shared
NOTICE = b"more alike than most"


def search_among(name, enrol, search):
    """Enrol some of a set's people, and search with strangers from the same set."""
    people = [one.read() for one in ResearchData(photos.DATA).photos(name, "gallery")[:55]]
    for number, pixels in enumerate(people[:35]):
        enrol(str(number), images.to_jpeg(pixels), main_face=True)
    for pixels in people[35:]:
        search(pixels)


def test_a_gallery_of_look_alikes_names_no_stranger_and_is_pointed_out(zoo, enrol, search, client):
    search_among("rmfrd", enrol, search)
    assert ProbeFace.objects.count() >= 20
    assert not ProbeFace.objects.filter(decision="match").exists()
    assert NOTICE in client.get("/").content


def test_an_ordinary_gallery_gets_no_notice(zoo, enrol, search, client):
    search_among("lfw", enrol, search)
    assert NOTICE not in client.get("/").content
