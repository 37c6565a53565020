"""The API through programs that know nothing of Throng: grpcurl, by reflection, and plain HTTP."""

import base64
import json
import os
import subprocess
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from dev_cluster import dev_cluster, running

TOKEN = "t" * 32
SERVICE = "throng.v1.GameService"


@pytest.fixture(scope="module")
def dev():
    with dev_cluster(THRONG_API_TOKEN=TOKEN) as dev:
        yield dev


def grpcurl(*arguments, token=TOKEN):
    return ["grpcurl", "-plaintext", "-H", f"authorization: Bearer {token}", *arguments]


def output(command):
    run = subprocess.run(command, capture_output=True, text=True)
    return run.stdout + run.stderr


def test_grpcurl_calls_every_method(dev):
    called = {"Watch", "PushLevel"}

    def call(method, **request):
        called.add(method)
        text = output(grpcurl("-d", json.dumps(request), dev.api, f"{SERVICE}/{method}"))
        assert text.startswith("{"), text
        return json.JSONDecoder().raw_decode(text)[0]

    def npc():
        return call("Query", ids={"character_ids": [7]})["characters"][0]

    with running(*grpcurl(dev.api, f"{SERVICE}/Watch")) as watch:
        watch("cursor")
        assert call("CreateWorld", world=5)["info"]["hash"] == call("GetWorld")["info"]["hash"]
        assert len(base64.b64decode(call("IssueTicket", character_id=1)["ticket"])) == 2048
        call("Spawn", npcs=[{"character_id": 7, "position": {"x": 4, "y": 3}}])
        watch("EVENT_KIND_LANDED")
        (path,) = call("FindPath", routes=[{"from": npc()["position"], "to": {"x": -4}}])["paths"]
        assert path["isComplete"] and path["lengthM"] == pytest.approx(8, abs=0.5)
        call("Steer", steerings=[{"character_id": 7, "waypoints": path["points"]}])
        watch("EVENT_KIND_ARRIVED")
        assert npc()["position"]["x"] == pytest.approx(-4, abs=1)
        call("Spawn", npcs=[{"character_id": 8, "position": {"z": 4}}])
        call("Seat", seatings=[{"character_id": 8, "carrier_id": 7, "offset": {"y": 2}}])
        assert call("Remove", character_ids=[8])["characters"][0]["carrierId"] == "7"
        call("Update", changes=[{"character_id": 7, "attributes": {"name": "Rex"}}])
        call("ApplyEffect", effects=[{"character_id": 7, "launch": {"velocity": {"y": 5}}}])
        watch(r'("EVENT_KIND_LANDED",\s*"characterId": "7"(.|\n)*){2}')
        assert npc()["attributes"] == {"name": "Rex"}
        ray = {"from": npc()["position"] | {"y": 20}, "to": npc()["position"]}
        assert call("Cast", sweeps=[ray])["hits"][0]["characterId"] == "7"
        call(
            "SetObject",
            world=5,
            objects=[{"object_id": 1, "trigger": {"centre": {}, "size": dict.fromkeys("xyz", 30)}}],
        )
        call("Teleport", destinations=[{"character_id": 7, "world": 5}])
        watch("EVENT_KIND_ENTERED_TRIGGER")
        version = {"hash": call("ListLevels")["levels"][0]["hash"]}
        assert call("ListWorlds")["worlds"] == [version, version | {"world": 5, "npcs": 1}]
        assert "PUSH_STAGE_DONE" in output(grpcurl("-d", json.dumps(version), dev.api, f"{SERVICE}/PushLevel"))
        lift = {"block": {"centre": {"y": 50}, "size": dict.fromkeys("xyz", 2)}, "speed_m_s": 3}
        call("SetObject", world=5, objects=[{"object_id": 2, "platform": lift}])
        call("SetObject", world=5, objects=[{"object_id": 2, "move_to": {"position": {"y": 60}}}])
        assert [listed["object"]["objectId"] for listed in call("ListObjects", world=5)["objects"]] == [1, 2]
        (listed,) = call("ListObjects", world=5, after_object_id=1)["objects"]
        assert listed["object"]["platform"]["waypoints"] == [{"y": 60}]
        assert call("Send", messages=[{"payload": "aGk=", "character_ids": [9]}], skip_missing=True) == {
            "missed": ["9"]
        }
        assert call("Remove", character_ids=[7])["characters"][0]["world"] == 5
        watch(r'"EVENT_KIND_LEFT",\s*"characterId": "7"')
        call("DeleteWorld", world=5)
    assert called == {name.rpartition(".")[2] for name in output(grpcurl(dev.api, "list", SERVICE)).split()}


def test_health_is_served_and_a_wrong_token_is_not(dev):
    assert "SERVING" in output(grpcurl(dev.api, "grpc.health.v1.Health/Check"))
    assert "Unauthenticated" in output(grpcurl(dev.api, f"{SERVICE}/GetWorld", token="wrong"))


def http(dev, path, body=None, token=TOKEN):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    try:
        with urlopen(Request(dev.console + path, body and json.dumps(body).encode(), headers)) as response:
            return response.status, response.read()
    except HTTPError as error:
        return error.code, error.read()


def test_a_ticket_from_plain_http_is_enough_to_play(dev, tmp_path):
    ticket = json.loads(http(dev, "/v1/tickets", {"character_id": "20"})[1])["ticket"]
    (tmp_path / "ticket").write_bytes(base64.b64decode(ticket))
    assert http(dev, "/v1/worlds/0/level")[1].startswith(b"THRONGLV")
    with running(os.environ["THRONG_PLAY"], "ticket", cwd=tmp_path) as player:
        player("^Joined")


def test_http_refusals_have_a_status_and_name_the_field(dev):
    assert http(dev, "/v1/tickets", {"character_id": 1}, token="wrong")[0] == 401
    assert http(dev, "/v1/worlds/99/level")[0] == 404
    status, text = http(dev, "/v1/tickets", {"character_id": 1, "position": {"x": 1e9}})
    assert status == 400 and b"position" in text
