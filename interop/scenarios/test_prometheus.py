"""A real Prometheus discovers and scrapes, with the rules and the dashboard that are shipped."""

import http.server
import json
import re
import subprocess
import threading

from harness import sdks, web
from harness.client import Instance
from harness.nsqd import Nsqd
from harness.prometheus import DEPLOY, PROGRAMS, Prometheus
from harness.waiting import eventually

NACOS_JOB = """
  - job_name: as-from-nacos
    metrics_path: /stats
    http_sd_configs:
      - url: http://{}/nacos/prometheus/namespaceId/public/service/orders
        refresh_interval: 2s
"""
# A standalone server has no elections.
ONLY_IN_A_CLUSTER = {"rollcall_raft_term"}


class Exporter(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/stats" else 404)
        self.end_headers()
        self.wfile.write(b"orders_taken_total 7\n")


def start_exporter(site):
    exporter = site.enter_context(http.server.ThreadingHTTPServer((site.ip, site.port()), Exporter))
    threading.Thread(target=exporter.serve_forever, daemon=True).start()
    site.callback(exporter.shutdown)
    return exporter.server_port


def promtool(*words, text=None):
    command, directory = [PROGRAMS / "promtool", *words], DEPLOY / "prometheus"
    done = subprocess.run(command, cwd=directory, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_promtool_accepts_the_rules_and_each_alert_has_a_test():
    promtool("check", "config", "prometheus.yml")
    promtool("test", "rules", "alerts.test.yml")
    rules, tests = ((DEPLOY / f"prometheus/alerts{s}.yml").read_text() for s in ("", ".test"))
    assert set(re.findall(r"alert: (\w+)", rules)) == set(re.findall(r"alertname: (\w+)", tests))


def test_prometheus_discovers_instances_and_scrapes_the_server(site, server, connect):
    broker = Nsqd(site, server)
    broker.create_channel("clicks", "count")
    provider = connect(sdks.GO_2_3, server.nacos)
    metadata = {"prometheus.scrape": "true", "prometheus.path": "/stats", "9 odd/key": "x"}
    provider.register("orders", Instance(start_exporter(site), site.ip, metadata=metadata))
    provider.register("unscraped", Instance(site.port(), site.ip))
    prometheus = Prometheus(site, server, NACOS_JOB.format(server.nacos))

    jobs = {"services": 7, "as-from-nacos": 7}
    eventually(lambda: prometheus.values("orders_taken_total", "job"), jobs)
    assert prometheus.values('up{job="services"}', "service") == {"orders": 1}
    healthy = 'rollcall_instances{state="healthy"}'
    eventually(lambda: prometheus.values(healthy, "nacos_namespace"), {"public": 2})
    broker.publish("clicks", ["a", "b", "c"])
    for metric in ("rollcall_nsq_channel_depth", "rollcall_nsq_channel_messages_total"):
        eventually(lambda m=metric: prometheus.values(m, "channel"), {"count": 3})
    promtool("check", "metrics", text=web.call("GET", f"http://{server.admin}/metrics"))

    dashboard = json.loads((DEPLOY / "grafana/rollcall.json").read_text())
    queries = [t["expr"] for panel in dashboard["panels"] for t in panel.get("targets", [])]
    for query in queries:
        prometheus.ask(
            "query", query=query.replace("$node", ".*").replace("$__rate_interval", "1m")
        )
    rules = [rule for group in prometheus.ask("rules")["groups"] for rule in group["rules"]]
    used = re.findall(r"(?:rollcall|process)_\w+", " ".join(queries + [r["query"] for r in rules]))
    assert set(used) - set(prometheus.ask("label/__name__/values")) == ONLY_IN_A_CLUSTER

    provider.agent.process.kill()
    eventually(lambda: prometheus.values("up", "job"), {"rollcall": 1})
