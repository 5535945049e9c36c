"""Another system uses the site: through a client generated from the schema, and a webhook."""

import base64
import importlib
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
import standardwebhooks

from tests import photos
from tests.receiver import receiving
from tests.server.servers import until

pytestmark = [pytest.mark.server, pytest.mark.models]


def generate_client(site, folder):
    (folder / "schema.json").write_text(site.api.get(f"{site.url}/api/v1/schema/").text)
    files = ("image/*", "image/jpeg", "image/svg+xml", "application/zip")  # unknown to it
    as_bytes = dict.fromkeys(files, "application/octet-stream")
    config = {"post_hooks": [], "content_type_overrides": as_bytes}
    (folder / "config.json").write_text(json.dumps(config))
    options = "--path schema.json --config config.json --meta none --output-path dfi_client"
    generator = Path(sys.executable).with_name("openapi-python-client")
    command = [generator, "generate", "--fail-on-warning", *options.split()]
    subprocess.run(command, cwd=folder, check=True)


def generated(name):
    return importlib.import_module(f"dfi_client{name}")


def test_a_generated_client_enrols_verifies_and_pages(start, tmp_path, monkeypatch):
    site = start().sign_up()
    generate_client(site, tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    client = generated("").AuthenticatedClient(site.url, token=site.token)
    models = generated(".models")

    def call(operation, **arguments):
        return generated(f".api.{operation}").sync(client=client, **arguments)

    def file(pixels):
        return generated(".types").File(io.BytesIO(photos.encoded(pixels)), "photo.jpg")

    person = models.EnrolRequest(
        name="Astronaut",
        external_id="A-17",
        consent_purpose="Tests",
        photos=[file(photos.astronaut())],
        wait=60,
    )
    subject = call("enrol.enrol_create", body=person).subject
    assert len(subject.photos) == 1

    probe = photos.retaken(photos.astronaut())
    as_text = base64.b64encode(photos.encoded(probe)).decode()
    claims = [
        models.VerifyRequest(photo=file(probe), subject=subject.id, reference="1"),
        models.VerifyBase64Request(photo=as_text, external_id="A-17", reference="2"),
        models.VerifyRequest(photo=file(photos.admiral()), subject=subject.id, reference="3"),
    ]
    with receiving() as receiver:
        hook = site.call("webhooks/", url=receiver.url)
        answers = [call("verify.verify_create", body=claim) for claim in claims]
        until(lambda: len(receiver.received) == 3)
    assert [answer.decision for answer in answers] == ["match", "match", "no_match"]
    checker = standardwebhooks.Webhook(hook["secret"])
    told = [checker.verify(*message)["data"]["faces"][0] for message in receiver.received]
    assert [face["external_id"] for face in told] == ["A-17", "A-17", None]

    pages = [call("searches.searches_list", page=number, page_size=2) for number in (1, 2)]
    assert [[one.reference for one in page.results] for page in pages] == [["3", "2"], ["1"]]
    assert pages[1].next_ is None

    pair = models.CompareRequest(first=file(probe), second=file(photos.astronaut()))
    assert call("compare.compare_create", body=pair).result.decision == "match"
