"""What the Dockerfile, the Compose file, the manifest and the unit would each run."""

import json
import os
import re
import secrets
import shlex
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

DEPLOY = Path(__file__).parent.parent
NAMESPACE = "shop"
SECRET = {"cluster-secret": secrets.token_hex(32), "admin-password": secrets.token_hex(8)}


@dataclass(frozen=True)
class Container:
    host_name: str
    dns_name: str
    command: list[str]
    variables: dict[str, str]
    user: int
    volume: str
    # Each exits with 0 while the container is well.
    probes: list[list[str]]


def image() -> Container:
    last_stage = (DEPLOY.parent / "Dockerfile").read_text().replace("\\\n", "").split("\nFROM ")[-1]
    given = dict(re.findall(r"^([A-Z]+) (.*)", last_stage, re.MULTILINE))
    return Container(
        host_name="alone",
        dns_name="alone",
        command=json.loads(given["ENTRYPOINT"]),
        variables=dict(pair.split("=", 1) for pair in given["ENV"].split()),
        user=int(given["USER"].split(":")[0]),
        volume=given["VOLUME"],
        probes=[json.loads(given["HEALTHCHECK"].split(" CMD ")[1])],
    )


def compose() -> list[Container]:
    variables = {f"ROLLCALL_{key.upper().replace('-', '_')}": text for key, text in SECRET.items()}
    resolved = subprocess.check_output(
        ["docker-compose", "--file", DEPLOY / "compose/compose.yaml", "config", "--format", "json"],
        env={"PATH": os.environ["PATH"], **variables},
    )
    return [
        replace(
            image(),
            host_name=service["hostname"],
            dns_name=name,
            variables=image().variables | service["environment"],
            volume=service["volumes"][0]["target"],
        )
        for name, service in json.loads(resolved)["services"].items()
    ]


def kubernetes() -> list[Container]:
    objects = yaml.safe_load_all((DEPLOY / "kubernetes/rollcall.yaml").read_text())
    (stateful_set,) = (found for found in objects if found["kind"] == "StatefulSet")
    name, spec = stateful_set["metadata"]["name"], stateful_set["spec"]
    return [_pod(f"{name}-{number}", spec) for number in range(spec["replicas"])]


def _pod(name: str, stateful_set: dict[str, Any]) -> Container:
    pod = stateful_set["template"]["spec"]
    (container,) = pod["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    gets = [container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")]
    return replace(
        image(),
        host_name=name,
        dns_name=f"{name}.{stateful_set['serviceName']}.{NAMESPACE}.svc.cluster.local",
        variables=image().variables | _pod_variables(name, container["env"]),
        user=pod["securityContext"]["runAsUser"],
        volume=container["volumeMounts"][0]["mountPath"],
        probes=[["curl", "-fsS", f"{name}:{ports[get['port']]}{get['path']}"] for get in gets],
    )


def _pod_variables(pod: str, entries: list[dict[str, Any]]) -> dict[str, str]:
    fields = {"metadata.name": pod, "metadata.namespace": NAMESPACE}
    variables: dict[str, str] = {}
    for entry in entries:
        match entry:
            case {"value": value}:
                text = re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], value)
            case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                text = fields[path]
            case {"valueFrom": {"secretKeyRef": {"optional": True}}}:
                continue
            case _:
                text = SECRET[entry["valueFrom"]["secretKeyRef"]["key"]]
        variables[entry["name"]] = text
    return variables


def unit() -> Container:
    text = (DEPLOY / "systemd/rollcall.service").read_text()
    given = dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))
    return Container(
        host_name="machine",
        dns_name="machine",
        command=shlex.split(given["ExecStart"]),
        variables={},
        user=61184,  # The first that DynamicUser gives out.
        volume=f"/var/lib/{given['StateDirectory']}",
        probes=[["curl", "-fsS", "127.0.0.1:4171/readyz"]],
    )
