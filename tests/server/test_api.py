"""The HTTP API of a real server process."""

import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.commands import wait_until
from tests.support.media import HOPPER_FILE, VIDEO_FILE
from tests.support.server import TOKEN, Server

UPLOAD = {"file": ("a.jpg", b"content")}
MULTIPART_HEADERS = {"content-type": "multipart/form-data; boundary=x"}


def format_file_part(name):
    return f'--x\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'.encode()


def send_raw_upload(server, body, content_length=999_999):
    """Return a connection on which `body` was sent to /v1/scan, by default as the start of a longer body."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=120)
    headers = f"Host: localhost\r\nContent-Length: {content_length}\r\nContent-Type: multipart/form-data; boundary=x"
    connection.sendall(f"POST /v1/scan HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body)
    return connection


def start_blocked_scan(server):
    body = format_file_part("blocked.jpg") + b"content\r\n--x--\r\n"
    return send_raw_upload(server, body, len(body))


def wait_for_state(server, job_url, state):
    wait_until(lambda: server.client.get(job_url).json()["state"] == state)


def test_real_scanner_gives_the_same_results_as_the_python_api(tmp_path, scanner):
    with Server(tmp_path, use_stub=False) as server:
        client, video = server.client, {"file": ("../clip.mp4", VIDEO_FILE.read_bytes())}
        expected = scanner.scan(VIDEO_FILE, frames=2).to_dict() | {"path": "../clip.mp4"}
        assert client.post("/v1/scan", files=video, data={"frames": 2}).json() == expected
        empty = client.post("/v1/scan", files={"file": ("a.jpg", b"")}).json()
        assert empty["verdict"] == "error" and "empty" in empty["error"]

        job_url = client.post("/v1/jobs", files=video, params={"frames": 2}).headers["location"]
        wait_for_state(server, job_url, "done")
        assert client.get(job_url).json()["result"] == expected
        evidence = client.get(f"{job_url}/evidence", params={"interactive": True}).text
        assert evidence.count("<image ") == evidence.count('class="frame"') == expected["frames_examined"]

        photo = client.post("/v1/scan", files={"file": ("a.jpg", HOPPER_FILE.read_bytes())}, data={"region": "0,0,9,9"})
        assert photo.json() == scanner.scan(HOPPER_FILE, region=(0, 0, 9, 9)).to_dict() | {"path": "a.jpg"}
        assert server.list_uploads() == []
        assert 'facetell_scans_total{verdict="error"} 1' in client.get("/metrics").text


def test_job_reports_progress_then_evidence_and_a_report(server):
    client, job_url = server.client, server.create_job("blocked video")
    wait_until(lambda: client.get(job_url).json()["progress"] == 0.5)
    assert client.get(f"{job_url}/evidence").status_code == 409
    server.unblock_scans()
    wait_for_state(server, job_url, "done")
    assert server.list_uploads() == []
    assert "Person 2" in client.get(f"{job_url}/evidence").text
    job_id = job_url.rpartition("/")[2]
    report = client.get("/v1/report", params={"job": [job_id, "expired", job_id]}).text
    assert report.count("<article") == 1 and "1 file not included" in report and "job expired" in report
    assert (client.delete(job_url).status_code, client.get(job_url).status_code) == (204, 404)
    assert client.get("/v1/report", params={"job": job_id}).status_code == 404


def test_posted_report_accepts_a_long_list_of_jobs(server):
    wait_for_state(server, job_url := server.create_job("a.jpg"), "done")
    files = [{"job": job_url.rpartition("/")[2]}, *({"job": str(index), "name": "b.jpg"} for index in range(1000))]
    report = server.client.post("/v1/report", json={"files": files}).text
    assert report.count("<article") == 1 and "1,000 files not included" in report


def test_delete_cancels_running_and_queued_scans(server):
    running_url, queued_url = server.create_job("blocked 1"), server.create_job("blocked 2")
    wait_for_state(server, running_url, "running")
    assert len(server.list_uploads()) == 2
    assert [server.client.delete(url).status_code for url in (queued_url, running_url)] == [204, 204]
    # The only worker can take this scan only if the blocked ones have stopped.
    assert server.client.post("/v1/scan", files=UPLOAD).json()["verdict"] == "likely_real"
    assert (server.get_queue_length(), server.list_uploads()) == (0, [])


def test_client_disconnect_cancels_a_synchronous_scan(server):
    with start_blocked_scan(server):
        wait_until(lambda: any(path.stat().st_size for path in server.list_uploads()))
    assert server.client.post("/v1/scan", files=UPLOAD).status_code == 200
    assert (server.get_queue_length(), server.list_uploads()) == (0, [])


@pytest.mark.parametrize("location", ["params", "data"])
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"dense": "true"}, {"dense": True}),
        ({"fps": "2.5"}, {"dense": True, "fps": 2.5}),
        ({"frames": "4", "cropped": "1"}, {"frames": 4, "cropped": True}),
        ({"region": "1, 2, 30, 40", "time_range": "1.5,1:30"}, {"region": [1, 2, 30, 40], "time_range": [1.5, 90]}),
    ],
)
def test_options_are_honoured_in_the_query_and_the_form(server, location, fields, expected):
    options = server.client.post("/v1/scan", files=UPLOAD, **{location: fields}).json()["options"]
    assert {name: value for name, value in options.items() if value} == expected


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"data": {"frmes": 2}}, "did you mean 'frames'"),
        ({"params": {"frames": 0}}, "frames must be"),
        ({"data": {"dense": "perhaps"}}, "dense"),
        ({"data": {"fps": "nan"}}, "fps"),
        ({"data": {"region": "1,2,3"}}, "region"),
        ({"data": {"time_range": "5,1"}}, "time_range"),
        ({"data": {"fps": 2}, "params": {"dense": False}}, "dense=false"),
        ({"data": {"dense": True, "frames": 4}}, "frames cannot be combined"),
        ({"data": {"frames": 2}, "params": {"frames": 3}}, "two values"),
    ],
)
def test_invalid_options_are_refused(server, arguments, expected_message):
    response = server.client.post("/v1/scan", files=UPLOAD, **arguments)
    assert response.status_code == 422 and expected_message in response.json()["detail"]
    assert server.list_uploads() == []


def test_file_names_are_decoded(server):
    assert server.client.post("/v1/scan", files={"file": ('"é" 5%.jpg', b"x")}).json()["path"] == '"é" 5%.jpg'
    assert server.client.post("/v1/scan", files=UPLOAD, data={"name": "a/%22.jpg"}).json()["path"] == "a/%22.jpg"


def test_malformed_bodies_are_refused(server):
    assert server.client.post("/v1/scan", json={"path": "a.jpg"}).status_code == 422
    assert server.client.post("/v1/scan", content=b"junk", headers=MULTIPART_HEADERS).status_code == 400


def test_large_uploads_are_refused_with_and_without_content_length(server):
    assert server.client.post("/v1/scan", files={"file": ("a.jpg", bytes(1_100_000))}).status_code == 413
    chunks = [format_file_part("a"), *[bytes(100_000)] * 12]
    assert server.client.post("/v1/scan", content=iter(chunks), headers=MULTIPART_HEADERS).status_code == 413
    assert server.list_uploads() == []


def test_full_queue_responds_429_and_disconnects_release_slots(server):
    with ExitStack() as connections:
        for _ in range(3):
            connections.enter_context(send_raw_upload(server, b""))
        wait_until(lambda: server.get_queue_length() == 3)
        response = server.client.post("/v1/scan", files=UPLOAD)
        assert (response.status_code, response.headers["retry-after"]) == (429, "2")
        assert server.client.get("/healthz").json()["status"] == "ok"
    wait_until(lambda: server.get_queue_length() == 0)
    assert server.list_uploads() == []


def test_stalled_and_trickling_uploads_time_out_but_a_long_scan_does_not(tmp_path):
    with (
        Server(tmp_path, "--upload-timeout", 1) as server,
        start_blocked_scan(server) as scanning,
        send_raw_upload(server, format_file_part("a")) as stalled,
        send_raw_upload(server, format_file_part("b")) as trickling,
    ):
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                trickling.sendall(b"x")
                time.sleep(0.1)
        assert stalled.recv(1024).startswith(b"HTTP/1.1 408")
        assert (server.get_queue_length(), len(server.list_uploads())) == (1, 1)
        server.unblock_scans()
        assert scanning.recv(1024).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_signal_during_scans_leaves_no_upload_and_no_traceback(tmp_path, signal_name):
    with Server(tmp_path) as server, start_blocked_scan(server), send_raw_upload(server, format_file_part("a")):
        server.create_job("blocked")
        wait_until(lambda: len(server.list_uploads()) == 3)
        if signal_name == "SIGINT":
            server.process.send_signal(signal.SIGINT)  # Ctrl-C is pressed twice.
        server.stop(signal.Signals[signal_name])
        assert server.process.returncode == (-signal.SIGKILL if signal_name == "SIGKILL" else 0)


def test_uploads_work_after_the_temporary_directory_is_deleted(server):
    shutil.rmtree(server.temporary_directory)
    assert server.client.post("/v1/scan", files={"file": ("a.jpg", bytes(900_000))}).json()["size_bytes"] == 900_000


def test_concurrent_clients_get_their_own_result_or_429(server):
    def upload_file(index):
        return server.client.post("/v1/scan", files={"file": (f"{index}.jpg", bytes(index))})

    with ThreadPoolExecutor(16) as executor:
        responses = list(executor.map(upload_file, range(48)))
    assert {200} <= {response.status_code for response in responses} <= {200, 429}
    for index, response in enumerate(responses):
        if response.status_code == 200:
            assert (response.json()["path"], response.json()["size_bytes"]) == (f"{index}.jpg", index)


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "example.invalid"},
        {"origin": "http://example.invalid"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
    ],
)
def test_other_hosts_and_origins_are_refused(server, headers):
    assert server.client.post("/v1/scan", files=UPLOAD, headers=headers).status_code == 403


def test_schema_describes_the_upload_the_options_and_the_result(server):
    schema = server.client.get("/openapi.json").json()
    operation = schema["paths"]["/v1/scan"]["post"]
    form_fields = operation["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
    assert {"file", "region"} <= set(form_fields)
    assert "time_range" in [parameter["name"] for parameter in operation["parameters"]]
    assert "fake_probability" in schema["components"]["schemas"]["ScanResult"]["properties"]


def test_token_is_required_except_for_the_page_and_health(tmp_path):
    with Server(tmp_path, "--token", TOKEN) as server:
        paths = ("/", "/static/main.js", "/healthz", "/static/absent", "/metrics", "/page/status")
        assert [server.client.get(path).status_code for path in paths] == [200, 200, 200, 404, 401, 401]
        for token, expected_status in ((TOKEN + "x", 401), (TOKEN, 200)):
            response = server.client.post("/v1/scan", files=UPLOAD, headers={"authorization": f"Bearer {token}"})
            assert response.status_code == expected_status
