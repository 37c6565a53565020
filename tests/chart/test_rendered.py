"""Checks what `helm template` makes of the chart. scripts/check-manifests runs it."""

import subprocess
import unittest
from pathlib import Path

import yaml

CHART = Path(__file__).parents[2] / "charts/throng"
BACKEND = "networkPolicy.apiClients[0].podSelector.matchLabels.app=backend"


def render_text(*settings):
    flags = [f"--set={setting}" for setting in settings]
    return subprocess.check_output(["helm", "template", "throng", CHART, *flags], text=True)


def render(kind, *settings):
    """The objects of one kind, by name."""
    objects = yaml.safe_load_all(render_text(*settings))
    return {one["metadata"]["name"]: one for one in objects if one and one["kind"] == kind}


def service_containers(*settings):
    workloads = render("Deployment", *settings) | render("StatefulSet", *settings)
    roles = ["director", "zone", "gateway"]
    return {role: workloads[f"throng-{role}"]["spec"]["template"]["spec"]["containers"][0] for role in roles}


def ports_open_to_all(*settings):
    rules = render("NetworkPolicy", *settings)["throng"]["spec"]["ingress"]
    ports = [port for rule in rules if "from" not in rule for port in rule["ports"]]
    return {(port.get("protocol", "TCP"), port["port"]) for port in ports}


class Rendered(unittest.TestCase):
    def test_two_runs_give_the_same_text_and_no_secret(self):
        self.assertEqual(render_text(), render_text())
        self.assertEqual(render("Secret"), {})

    def test_a_hook_makes_the_secret_unless_one_is_given(self):
        job = render("Job")["throng-keygen"]
        self.assertEqual(job["metadata"]["annotations"]["helm.sh/hook"], "pre-install,pre-upgrade")
        self.assertEqual(render("Job", "existingSecret=mine"), {})
        self.assertEqual(render("Role", "existingSecret=mine"), {})

    def test_an_external_redis_is_not_given_the_generated_password(self):
        external = "redis.url=redis://redis.example"
        for settings, has_password in [([], True), ([external], False), ([external, "existingSecret=mine"], True)]:
            for container in service_containers(*settings).values():
                names = [variable["name"] for variable in container["env"]]
                self.assertEqual("THRONG_REDIS_PASSWORD" in names, has_password, settings)

    def test_a_redis_cluster_replaces_the_charts_own_redis(self):
        url = "redis+cluster://redis-0.redis:6379,redis-1.redis:6379"
        setting = "redis.url=" + url.replace(",", r"\,")
        self.assertNotIn("throng-redis", render("StatefulSet", setting))
        for container in service_containers(setting).values():
            self.assertIn({"name": "THRONG_REDIS", "value": url}, container["env"])

    def test_the_default_policy_opens_only_the_api_the_metrics_and_the_players_port(self):
        self.assertEqual(ports_open_to_all("gateway.port=9000"), {("UDP", 9000), ("TCP", 7700), ("TCP", 7780)})

    def test_the_policy_can_close_the_api_or_be_left_out(self):
        self.assertEqual(ports_open_to_all("networkPolicy.enabled=true"), {("UDP", 7777)})
        self.assertEqual(ports_open_to_all(BACKEND), {("UDP", 7777)})
        self.assertEqual(render("NetworkPolicy", "networkPolicy.enabled=false"), {})

    def test_the_loss_of_redis_blocks_neither_calls_nor_evictions(self):
        for container in service_containers().values():
            self.assertEqual(container["readinessProbe"]["httpGet"]["path"], "/servingz")
        policies = [budget["spec"]["unhealthyPodEvictionPolicy"] for budget in render("PodDisruptionBudget").values()]
        self.assertEqual(policies, ["AlwaysAllow"] * 3)

    def test_a_public_host_serves_one_gateway_or_a_port_each(self):
        for setting in ["gateway.replicas=1", "gateway.expose=NodePort"]:
            gateway = service_containers("gateway.publicHost=play.example", setting)["gateway"]
            self.assertIn("--public-host=play.example", gateway["args"])

    def test_services_listen_on_both_versions_of_ip_and_put_their_address_in_brackets(self):
        self.assertNotIn("0.0.0.0", render_text())
        containers = service_containers()
        self.assertIn("--advertise=[$(POD_IP)]:7700", containers["director"]["args"])
        self.assertIn("--advertise=[$(POD_IP)]:7701", containers["zone"]["args"])

    def test_a_rollout_waits_five_seconds_after_each_pod(self):
        for deployment in render("Deployment").values():
            self.assertGreaterEqual(deployment["spec"]["minReadySeconds"], 5)
        probe = service_containers()["gateway"]["readinessProbe"]
        self.assertGreaterEqual((probe.get("successThreshold", 1) - 1) * probe["periodSeconds"], 5)


if __name__ == "__main__":
    unittest.main()
