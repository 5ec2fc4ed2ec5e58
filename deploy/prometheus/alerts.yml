# Every node of a cluster reports the same instances and queues, so rules about those take the largest figure.

groups:
  - name: rollcall
    rules:
      - alert: RollcallDown
        expr: up{job="rollcall"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: RollcallNoLeader
        expr: rollcall_raft_has_leader == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no leader or no majority. Discovery goes on, but durable writes fail."

      - alert: RollcallMemberOutOfContact
        expr: rollcall_cluster_members - rollcall_cluster_members_in_contact > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not hear {{ $value }} of the members. Run `rollcall cluster status`."

      - alert: RollcallLeaderKeepsChanging
        expr: changes(rollcall_raft_term[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has seen {{ $value }} new leaders in 15 minutes."

      - alert: RollcallDiskFailing
        expr: rollcall_store_healthy == 0
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} is full or has failed."

      - alert: RollcallRequestsFailing
        expr: >
          sum without (operation, outcome) (rate(rollcall_requests_total{outcome="failed"}[5m]))
          / sum without (operation, outcome) (rate(rollcall_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of {{ $labels.protocol }} requests."

      - alert: RollcallPushesSlow
        expr: histogram_quantile(0.99, rate(rollcall_push_latency_seconds_bucket[5m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, over 1% of {{ $labels.kind }} pushes take longer than a second."

      - alert: RollcallSubscriberBehind
        expr: rollcall_push_lag_seconds > 30
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A subscriber in {{ $labels.nacos_namespace }} on {{ $labels.instance }} holds an old list."

      - alert: RollcallServiceUnavailable
        expr: max without (instance) (rollcall_unavailable_services) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Services without a usable instance in {{ $labels.nacos_namespace }}: {{ $value }}."

      - alert: RollcallInstancesVanished
        expr: >
          max without (instance) (rollcall_instances{state="healthy"})
          < 0.7 * (max without (instance) (rollcall_instances{state="healthy"} offset 10m) >= 10)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.nacos_namespace }} has lost over 30% of its healthy instances. Run `rollcall why`."

  - name: nsq
    rules:
      - alert: NsqdUnreachable
        expr: rollcall_nsq_unreachable_nodes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets no statistics from {{ $value }} of the nsqd nodes."

      - alert: NsqChannelWithoutConsumer
        expr: >
          max without (instance) (rollcall_nsq_channel_depth) > 0
          and max without (instance) (rollcall_nsq_channel_clients) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Messages wait in {{ $labels.topic }}/{{ $labels.channel }}, which has no consumer."

      - alert: NsqBacklogGrowing
        expr: max without (instance) (rollcall_nsq_channel_depth > 10000 and deriv(rollcall_nsq_channel_depth[10m]) > 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The consumers of {{ $labels.topic }}/{{ $labels.channel }} do not keep up."
