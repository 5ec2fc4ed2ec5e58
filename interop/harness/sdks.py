"""The SDKs under test, grouped by what they can do."""

from .agent import Program, go, java, node, python
from .site import BUILT


def _java_sdk(version: str) -> Program:
    return java(f"java-{version}", "sdk", "SdkAgent")


JAVA_1_4 = _java_sdk("1.4.6")
JAVA_2_1 = _java_sdk("2.1.2")
JAVA_2_5 = _java_sdk("2.5.1")
JAVA_3_2 = _java_sdk("3.2.1")
GO_1 = go("go-1.1.6")
GO_2_1 = go("go-2.1.0")
GO_2_3 = go("go-2.3.5")
PYTHON_1 = python("python-1.0.0", "nacos1_agent.py", PYTHONPATH=str(BUILT / "python-1"))
PYTHON_3 = python("python-3.2.0", "nacos3_agent.py")
NODE = node("node-2.6.3", "nacos-agent.js")

GRPC = [PYTHON_3, JAVA_2_1, JAVA_2_5, JAVA_3_2, GO_2_1, GO_2_3]
HTTP = [JAVA_1_4, GO_1, PYTHON_1, NODE]
NACOS = GRPC + HTTP
BATCH = [PYTHON_3, JAVA_2_1, JAVA_2_5, JAVA_3_2, GO_2_3]
GZIP_PUSH = [PYTHON_3, JAVA_2_1, JAVA_2_5, JAVA_3_2]
UDP_PUSH = [JAVA_1_4, GO_1, NODE]

GO_NSQ = go("go-nsq")
NSQ = [GO_NSQ, python("pynsq", "nsq_agent.py"), node("nsqjs", "nsq-agent.js")]


def recovery_seconds(sdk: Program) -> int:
    """How long an SDK may need to register and subscribe again once its server is back."""
    # Python 3.2 replays on a 30 s tick, and can need two. The others take up to 10 s.
    return 90 if sdk is PYTHON_3 else 25
