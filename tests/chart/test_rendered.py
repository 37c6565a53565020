"""Checks what `helm template` makes of the chart. scripts/check-manifests runs it."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import yaml

CHART = Path(__file__).parents[2] / "charts/throng"
BACKEND = "networkPolicy.apiClients[0].podSelector.matchLabels.app=backend"
TRUSTS = {"THRONG_CLUSTER_TLS_CA_FILE", "THRONG_CLUSTER_TLS_SERVER_NAME"}
SERVES = {"THRONG_CLUSTER_TLS_CERT_FILE", "THRONG_CLUSTER_TLS_KEY_FILE"}
BROWSER_PORTS = {("TCP", 7778), ("UDP", 7443)}
ALL_FILES = {"ca.crt", "tls.crt", "tls.key"}


def render_text(*settings):
    flags = [f"--set={setting}" for setting in settings]
    return subprocess.check_output(["helm", "template", "throng", CHART, *flags], text=True)


def render(kind, *settings):
    """The objects of one kind, by name."""
    objects = yaml.safe_load_all(render_text(*settings))
    return {one["metadata"]["name"]: one for one in objects if one and one["kind"] == kind}


def service_pods(*settings):
    workloads = render("Deployment", *settings) | render("StatefulSet", *settings)
    return {role: workloads[f"throng-{role}"]["spec"]["template"] for role in ["director", "zone", "gateway"]}


def service_containers(*settings):
    return {role: pod["spec"]["containers"][0] for role, pod in service_pods(*settings).items()}


def variables(container):
    return {variable["name"]: variable.get("value") for variable in container["env"]}


def tls_variables(container):
    return {name for name in variables(container) if "_TLS_" in name}


def tls_files(pod):
    """The Secret that a pod's TLS files come from, and their names."""
    [secret] = [volume["secret"] for volume in pod["spec"]["volumes"] if volume["name"] == "throng-tls"]
    return secret["secretName"], {item["key"] for item in secret["items"]}


def probe_schemes(container):
    return {container[f"{kind}Probe"]["httpGet"]["scheme"] for kind in ["startup", "liveness", "readiness"]}


def keygen_args(*settings):
    return render("Job", *settings)["throng-keygen"]["spec"]["template"]["spec"]["containers"][0]["args"]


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
        self.assertIn("--kubernetes-secret=throng", keygen_args())
        self.assertNotIn("--kubernetes-secret=throng", keygen_args("existingSecret=mine"))
        for no_certificate in ["tls.existingSecret=theirs", "tls.betweenServices=false,tls.generate=false"]:
            self.assertEqual(keygen_args(no_certificate), ["keygen", "--kubernetes-secret=throng"])
            self.assertEqual(render("Job", "existingSecret=mine", no_certificate), {})
            self.assertEqual(render("Role", "existingSecret=mine", no_certificate), {})

    def test_only_directors_are_given_the_revision_and_restart_for_a_level(self):
        for role, container in service_containers().items():
            self.assertEqual(variables(container).get("THRONG_REVISION"), "1" if role == "director" else None)
        before = service_pods()
        after = service_pods("level.file=town.glb", "level.volume.configMap.name=levels")
        self.assertEqual([role for role in before if before[role] != after[role]], ["director"])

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

    def test_the_default_policy_opens_only_the_api_the_metrics_and_the_players_ports(self):
        expected = {("UDP", 9000), ("TCP", 7700), ("TCP", 7780)}
        self.assertEqual(ports_open_to_all("gateway.port=9000"), expected | BROWSER_PORTS)
        self.assertEqual(ports_open_to_all("gateway.port=9000", "gateway.browsers.enabled=false"), expected)

    def test_browsers_get_ports_unless_a_load_balancer_or_older_values_would_not_take_them(self):
        def host_ports(*settings):
            ports = service_containers(*settings)["gateway"]["ports"]
            return {(port["protocol"], port["hostPort"]) for port in ports if "hostPort" in port}

        self.assertEqual(host_ports(), {("UDP", 7777)} | BROWSER_PORTS)
        for setting in ["gateway.expose=LoadBalancer", "gateway.port=7778", "gateway.browsers=null"]:
            args = set(service_containers(setting)["gateway"]["args"])
            self.assertLessEqual({"--websocket=off", "--webtransport=off"}, args, setting)
        service = render("Service", "gateway.expose=NodePort", "gateway.browsers.firstNodePort=31000")
        ports = [(port["name"], port.get("nodePort")) for port in service["throng-gateway-1"]["spec"]["ports"]]
        self.assertEqual(ports, [("game", None), ("websocket", 31002), ("webtransport", 31003)])

    def test_only_gateways_get_the_certificate_for_browsers(self):
        for role, pod in service_pods("gateway.browsers.tlsSecret=public").items():
            secrets = [volume.get("secret", {}).get("secretName") for volume in pod["spec"]["volumes"]]
            has_flag = "--web-cert-file=/web-tls/tls.crt" in pod["spec"]["containers"][0]["args"]
            self.assertEqual(["public" in secrets, has_flag], [role == "gateway"] * 2)

    def test_the_policy_can_close_the_api_or_be_left_out(self):
        self.assertEqual(ports_open_to_all("networkPolicy.enabled=true"), {("UDP", 7777)} | BROWSER_PORTS)
        self.assertEqual(ports_open_to_all(BACKEND), {("UDP", 7777)} | BROWSER_PORTS)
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
        self.assertIn("--advertise=[$(POD_IP)]:7701", containers["director"]["args"])
        self.assertIn("--advertise=[$(POD_IP)]:7701", containers["zone"]["args"])

    def test_a_rollout_waits_five_seconds_after_each_pod(self):
        for deployment in render("Deployment").values():
            self.assertGreaterEqual(deployment["spec"]["minReadySeconds"], 5)
        probe = service_containers()["gateway"]["readinessProbe"]
        self.assertGreaterEqual((probe.get("successThreshold", 1) - 1) * probe["periodSeconds"], 5)


class Tls(unittest.TestCase):
    def test_by_default_services_use_tls_and_the_api_and_http_do_not(self):
        for role, pod in service_pods().items():
            container = pod["spec"]["containers"][0]
            is_gateway = role == "gateway"
            self.assertEqual(tls_variables(container), TRUSTS if is_gateway else TRUSTS | SERVES)
            self.assertEqual(tls_files(pod), ("throng-cluster-tls", {"ca.crt"} if is_gateway else ALL_FILES))
            self.assertEqual(probe_schemes(container), {"HTTP"})
        self.assertIn("--cluster-grpc=[::]:7701", service_containers()["director"]["args"])
        self.assertEqual(tls_variables(render("Pod")["throng-test"]["spec"]["containers"][0]), set())

    def test_no_policy_opens_the_port_between_services_to_other_pods(self):
        for settings in [[], [BACKEND, "networkPolicy.scrapers[0].podSelector.matchLabels.app=prometheus"]]:
            _own_pods, *others = render("NetworkPolicy", *settings)["throng"]["spec"]["ingress"]
            self.assertNotIn(7701, [port["port"] for rule in others for port in rule["ports"]])

    def test_the_hook_makes_a_certificate_with_the_name_that_callers_expect(self):
        for settings in [[], ["existingSecret=mine"]]:
            flags = dict(arg.split("=") for arg in keygen_args(*settings)[1:])
            self.assertEqual(flags["--kubernetes-tls-secret"], "throng-cluster-tls")
            expected = variables(service_containers(*settings)["zone"])["THRONG_CLUSTER_TLS_SERVER_NAME"]
            self.assertIn(expected, flags["--certificate-names"].split(","))
        rules = render("Role", "existingSecret=mine")["throng-keygen"]["rules"]
        rights = [(rule["verbs"], rule.get("resourceNames")) for rule in rules]
        self.assertEqual(rights, [(["create"], None), (["get"], ["throng-cluster-tls"])])

    def test_a_given_secret_is_mounted_whole_so_that_renewals_arrive(self):
        pod = service_pods("tls.existingSecret=theirs", "tls.serverName=throng.example")["zone"]
        container = pod["spec"]["containers"][0]
        self.assertEqual(tls_files(pod), ("theirs", ALL_FILES))
        self.assertEqual(variables(container)["THRONG_CLUSTER_TLS_SERVER_NAME"], "throng.example")
        self.assertFalse(any("subPath" in mount for mount in container["volumeMounts"]))

    def test_services_that_are_plain_still_trust_those_that_are_not(self):
        for pod in service_pods("tls.betweenServices=false").values():
            self.assertEqual(tls_variables(pod["spec"]["containers"][0]), TRUSTS)
            self.assertEqual(tls_files(pod), ("throng-cluster-tls", {"ca.crt"}))

    def test_probes_bots_and_prometheus_follow_the_api_to_tls(self):
        settings = ["tls.api=true", "loadtest.enabled=true", "serviceMonitor.enabled=true"]
        for pod in service_pods(*settings).values():
            container = pod["spec"]["containers"][0]
            self.assertLessEqual({"THRONG_TLS_CERT_FILE", "THRONG_TLS_KEY_FILE"}, tls_variables(container))
            self.assertEqual(tls_files(pod), ("throng-cluster-tls", ALL_FILES))
            self.assertEqual(probe_schemes(container), {"HTTPS"})
        job = render("Job", *settings)["throng-loadtest-1"]
        for pod in [render("Pod", *settings)["throng-test"], job["spec"]["template"]]:
            container = pod["spec"]["containers"][0]
            self.assertEqual(tls_variables(container), {"THRONG_TLS_CA_FILE", "THRONG_TLS_SERVER_NAME"})
            self.assertEqual(tls_files(pod), ("throng-cluster-tls", {"ca.crt"}))
            self.assertEqual([mount["name"] for mount in container["volumeMounts"]], ["throng-tls"])
        [endpoint] = render("ServiceMonitor", *settings)["throng"]["spec"]["endpoints"]
        self.assertEqual(endpoint["scheme"], "https")
        self.assertEqual(endpoint["tlsConfig"]["ca"]["secret"], {"name": "throng-cluster-tls", "key": "ca.crt"})

    def test_the_chart_adds_nothing_to_the_users_own_tls_settings(self):
        in_env = "env[0].name=THRONG_TLS_CERT_FILE,env[0].value=/tls/tls.crt"
        for container in service_containers(in_env).values():
            self.assertEqual(tls_variables(container), {"THRONG_TLS_CERT_FILE"})
            self.assertEqual(probe_schemes(container), {"HTTPS"})
        for setting in [in_env, in_env.replace("env[", "zone.env["), 'config=tls_ca_file = "/tls/ca.crt"']:
            self.assertNotIn("throng-tls", render_text(setting))
            self.assertIn("--advertise=[$(POD_IP)]:7700", service_containers(setting)["director"]["args"])

    def test_values_from_an_older_chart_stay_plain_and_reach_tls_in_two_steps(self):
        with tempfile.TemporaryDirectory() as folder:
            # `helm upgrade --reuse-values` replaces a chart's defaults with those of the release.
            chart = shutil.copytree(CHART, Path(folder) / "throng")
            values = yaml.safe_load((chart / "values.yaml").read_text())
            del values["tls"]
            (chart / "values.yaml").write_text(yaml.safe_dump(values))
            with mock.patch(f"{__name__}.CHART", chart):
                self.assertFalse("throng-tls" in render_text())
                first = "tls.generate=true"
                self.assertEqual(tls_variables(service_containers(first)["zone"]), TRUSTS)
                second = "tls.betweenServices=true"
                self.assertEqual(tls_variables(service_containers(first, second)["zone"]), TRUSTS | SERVES)


if __name__ == "__main__":
    unittest.main()
