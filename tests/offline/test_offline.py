import pytest

from tests.offline.sandbox import find_network_attempts, run_offline
from tests.support.media import HOPPER_FILE, VIDEO_FILE


@pytest.mark.parametrize(
    ("address", "is_attempt"),
    [
        ('sin_port=htons(8000), sin_addr=inet_addr("127.0.0.1")', False),
        ('sin6_port=htons(8000), sin6_flowinfo=htonl(0), inet_pton(AF_INET6, "::ffff:127.0.0.1", &sin6_addr)', False),
        ('sin_port=htons(53), sin_addr=inet_addr("127.0.0.53")', True),
        ('sin_port=htons(443), sin_addr=inet_addr("192.0.2.1")', True),
        ('sin6_port=htons(443), sin6_flowinfo=htonl(0), inet_pton(AF_INET6, "2001:db8::1", &sin6_addr)', True),
    ],
)
def test_trace_parser_finds_name_servers_and_other_hosts(address, is_attempt):
    assert bool(find_network_attempts(f"7 connect(3, {{sa_family=AF_INET, {address}}}, 16) = 0")) == is_attempt


def test_command_with_every_output_makes_no_network_attempt(tmp_path):
    outputs = ["--report", "report.html", "--output", "results.csv", "--evidence-dir", "evidence"]
    assert "2 files" in run_offline(
        ["-m", "facetell", "scan", HOPPER_FILE, VIDEO_FILE, "--frames=2", *outputs], tmp_path
    )
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("scenario", ["scan_in_process", "scan_through_server", "scan_on_ray"])
def test_scenario_makes_no_network_attempt(scenario, tmp_path):
    run_offline(["-m", "tests.offline.scenarios", scenario], tmp_path)
