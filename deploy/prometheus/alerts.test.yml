# `promtool test rules alerts.test.yml`: each alert is quiet at one time and fires at a later one.

rule_files: [alerts.yml]

tests:
  - name: RollcallDown
    interval: 1m
    input_series:
      - series: 'up{job="rollcall",instance="a"}'
        values: 1 1 0 0
    alert_rule_test:
      - {alertname: RollcallDown, eval_time: 2m}
      - alertname: RollcallDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: rollcall, instance: a, severity: critical}
            exp_annotations:
              summary: "a cannot be scraped."

  - name: RollcallNoLeader
    interval: 1m
    input_series:
      - series: 'rollcall_raft_has_leader{instance="a"}'
        values: 1 1 0 0
    alert_rule_test:
      - {alertname: RollcallNoLeader, eval_time: 2m}
      - alertname: RollcallNoLeader
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: "a has no leader or no majority. Discovery goes on, but durable writes fail."

  - name: RollcallMemberOutOfContact
    interval: 1m
    input_series:
      - series: 'rollcall_cluster_members{instance="a"}'
        values: 3x5
      - series: 'rollcall_cluster_members_in_contact{instance="a"}'
        values: 3 3 3 2 2 2
    alert_rule_test:
      - {alertname: RollcallMemberOutOfContact, eval_time: 4m}
      - alertname: RollcallMemberOutOfContact
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "a does not hear 1 of the members. Run `rollcall cluster status`."

  - name: RollcallLeaderKeepsChanging
    interval: 1m
    input_series:
      - series: 'rollcall_raft_term{instance="a"}'
        values: 1+1x4
    alert_rule_test:
      - {alertname: RollcallLeaderKeepsChanging, eval_time: 3m}
      - alertname: RollcallLeaderKeepsChanging
        eval_time: 4m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "a has seen 4 new leaders in 15 minutes."

  - name: RollcallDiskFailing
    interval: 1m
    input_series:
      - series: 'rollcall_store_healthy{instance="a"}'
        values: 1 0
    alert_rule_test:
      - {alertname: RollcallDiskFailing, eval_time: 0m}
      - alertname: RollcallDiskFailing
        eval_time: 1m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: "The disk of a is full or has failed."

  - name: RollcallRequestsFailing
    interval: 1m
    input_series:
      - series: 'rollcall_requests_total{instance="a",protocol="dns",operation="udp",outcome="ok"}'
        values: 0+900x25
      - series: 'rollcall_requests_total{instance="a",protocol="dns",operation="udp",outcome="failed"}'
        values: 0+10x10 200+100x14
    alert_rule_test:
      - {alertname: RollcallRequestsFailing, eval_time: 10m}
      - alertname: RollcallRequestsFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: a, protocol: dns, severity: warning}
            exp_annotations:
              summary: "a fails 10% of dns requests."

  - name: RollcallPushesSlow
    interval: 1m
    input_series:
      - series: 'rollcall_push_latency_seconds_bucket{instance="a",kind="service",le="1"}'
        values: 0+100x10 1090+90x14
      - series: 'rollcall_push_latency_seconds_bucket{instance="a",kind="service",le="2.5"}'
        values: 0+100x25
      - series: 'rollcall_push_latency_seconds_bucket{instance="a",kind="service",le="+Inf"}'
        values: 0+100x25
    alert_rule_test:
      - {alertname: RollcallPushesSlow, eval_time: 10m}
      - alertname: RollcallPushesSlow
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: a, kind: service, severity: warning}
            exp_annotations:
              summary: "On a, over 1% of service pushes take longer than a second."

  - name: RollcallSubscriberBehind
    interval: 1m
    input_series:
      - series: 'rollcall_push_lag_seconds{instance="a",nacos_namespace="prod"}'
        values: 0 5 65 125
    alert_rule_test:
      - {alertname: RollcallSubscriberBehind, eval_time: 2m}
      - alertname: RollcallSubscriberBehind
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: a, nacos_namespace: prod, severity: warning}
            exp_annotations:
              summary: "A subscriber in prod on a holds an old list."

  - name: RollcallServiceUnavailable
    interval: 1m
    input_series:
      - series: 'rollcall_unavailable_services{instance="a",nacos_namespace="prod"}'
        values: 0 2 2 2
      - series: 'rollcall_unavailable_services{instance="b",nacos_namespace="prod"}'
        values: 0 2 2 2
    alert_rule_test:
      - {alertname: RollcallServiceUnavailable, eval_time: 2m}
      - alertname: RollcallServiceUnavailable
        eval_time: 3m
        exp_alerts:
          - exp_labels: {nacos_namespace: prod, severity: warning}
            exp_annotations:
              summary: "Services without a usable instance in prod: 2."

  - name: RollcallInstancesVanished
    interval: 1m
    input_series:
      - series: 'rollcall_instances{instance="a",nacos_namespace="prod",state="healthy"}'
        values: 100x10 80 80 80 60 60 60
      - series: 'rollcall_instances{instance="a",nacos_namespace="dev",state="healthy"}'
        values: 4x10 0x5
    alert_rule_test:
      - {alertname: RollcallInstancesVanished, eval_time: 15m}
      - alertname: RollcallInstancesVanished
        eval_time: 16m
        exp_alerts:
          - exp_labels: {nacos_namespace: prod, state: healthy, severity: critical}
            exp_annotations:
              summary: "prod has lost over 30% of its healthy instances. Run `rollcall why`."

  - name: NsqdUnreachable
    interval: 1m
    input_series:
      - series: 'rollcall_nsq_unreachable_nodes{instance="a"}'
        values: 0 1x5
    alert_rule_test:
      - {alertname: NsqdUnreachable, eval_time: 5m}
      - alertname: NsqdUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "a gets no statistics from 1 of the nsqd nodes."

  - name: NsqChannelWithoutConsumer
    interval: 1m
    input_series:
      - series: 'rollcall_nsq_channel_depth{instance="a",topic="t",channel="c"}'
        values: 5x21
      - series: 'rollcall_nsq_channel_clients{instance="a",topic="t",channel="c"}'
        values: 1x10 0x10
    alert_rule_test:
      - {alertname: NsqChannelWithoutConsumer, eval_time: 20m}
      - alertname: NsqChannelWithoutConsumer
        eval_time: 21m
        exp_alerts:
          - exp_labels: {topic: t, channel: c, severity: warning}
            exp_annotations:
              summary: "Messages wait in t/c, which has no consumer."

  - name: NsqBacklogGrowing
    interval: 1m
    input_series:
      - series: 'rollcall_nsq_channel_depth{instance="a",topic="t",channel="c"}'
        values: 0+1000x21
      - series: 'rollcall_nsq_channel_depth{instance="a",topic="t",channel="shrinking"}'
        values: 90000-1000x21
    alert_rule_test:
      - {alertname: NsqBacklogGrowing, eval_time: 20m}
      - alertname: NsqBacklogGrowing
        eval_time: 21m
        exp_alerts:
          - exp_labels: {topic: t, channel: c, severity: warning}
            exp_annotations:
              summary: "The consumers of t/c do not keep up."
