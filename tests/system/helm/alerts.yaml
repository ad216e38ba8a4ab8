# Cases for `promtool test rules`.
rule_files: [rules.json]
evaluation_interval: 1m

tests:
  - name: busy and healthy
    interval: 1m
    input_series:
      - series: 'up{namespace="course", job="grader-gradefleet-dispatcher-metrics"}'
        values: 1x40
      - series: 'gradefleet_server_up{namespace="course", job="grader-gradefleet-dispatcher-metrics", server="rabbitmq", pod="a"}'
        values: 1x40
      - series: 'gradefleet_server_up{namespace="course", job="grader-gradefleet-dispatcher-metrics", server="rabbitmq", pod="b"}'
        values: 0x40
      - series: 'gradefleet_queue_depth{namespace="course", job="grader-gradefleet-dispatcher-metrics", lane="bulk"}'
        values: 50x40
      - series: 'gradefleet_queue_oldest_age_seconds{namespace="course", job="grader-gradefleet-dispatcher-metrics", lane="bulk"}'
        values: 3600x40
      - series: 'gradefleet_queue_oldest_age_seconds{namespace="course", job="grader-gradefleet-dispatcher-metrics", lane="interactive"}'
        values: 20x40
      - series: 'gradefleet_workers{namespace="course", job="grader-gradefleet-dispatcher-metrics", state="working"}'
        values: 2x40
      - series: 'gradefleet_workers{namespace="course", job="grader-gradefleet-dispatcher-metrics", state="paused"}'
        values: 0x40
      - series: 'gradefleet_dead_letters{namespace="course", job="grader-gradefleet-dispatcher-metrics"}'
        values: 0x40
      - series: 'gradefleet_redis_memory_used_ratio{namespace="course", job="grader-gradefleet-dispatcher-metrics"}'
        values: 0.5x40
      - series: 'gradefleet_webhook_backlog{namespace="course", job="grader-gradefleet-dispatcher-metrics", webhook="a", state="waiting"}'
        values: 3x40
      - series: 'gradefleet_webhook_disabled{namespace="course", job="grader-gradefleet-dispatcher-metrics", webhook="b"}'
        values: 0x40
      - series: 'gradefleet_http_requests_total{namespace="course", job="grader-gradefleet-dispatcher-metrics", status="200"}'
        values: 0+100x40
      - series: 'gradefleet_http_requests_total{namespace="course", job="grader-gradefleet-dispatcher-metrics", status="503"}'
        values: 0+1x40
      - series: 'gradefleet_results_total{namespace="course", job="grader-gradefleet-worker-metrics", fault="none"}'
        values: 0+100x40
      - series: 'gradefleet_retries_total{namespace="course", job="grader-gradefleet-worker-metrics"}'
        values: 0+1x40
      - series: 'kubelet_volume_stats_available_bytes{namespace="course", persistentvolumeclaim="data-grader-gradefleet-postgresql-0"}'
        values: 30x40
      - series: 'kubelet_volume_stats_capacity_bytes{namespace="course", persistentvolumeclaim="data-grader-gradefleet-postgresql-0"}'
        values: 100x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: []

  - name: in every kind of trouble
    interval: 1m
    input_series:
      - series: 'up{namespace="course", job="grader-gradefleet-dispatcher-metrics"}'
        values: 1x40
      - series: 'gradefleet_server_up{namespace="course", job="grader-gradefleet-dispatcher-metrics", server="rabbitmq", pod="a"}'
        values: 0x40
      - series: 'gradefleet_server_up{namespace="course", job="grader-gradefleet-dispatcher-metrics", server="rabbitmq", pod="b"}'
        values: 0x40
      - series: 'gradefleet_rabbitmq_alarm{namespace="course", job="grader-gradefleet-dispatcher-metrics"}'
        values: 1x40
      - series: 'gradefleet_queue_depth{namespace="course", job="grader-gradefleet-dispatcher-metrics", lane="bulk"}'
        values: 50x40
      - series: 'gradefleet_queue_oldest_age_seconds{namespace="course", job="grader-gradefleet-dispatcher-metrics", lane="bulk"}'
        values: 30000x40
      - series: 'gradefleet_queue_oldest_age_seconds{namespace="course", job="grader-gradefleet-dispatcher-metrics", lane="interactive"}'
        values: 400x40
      - series: 'gradefleet_workers{namespace="course", job="grader-gradefleet-dispatcher-metrics", state="working"}'
        values: 0x40
      - series: 'gradefleet_workers{namespace="course", job="grader-gradefleet-dispatcher-metrics", state="paused"}'
        values: 2x40
      - series: 'gradefleet_dead_letters{namespace="course", job="grader-gradefleet-dispatcher-metrics"}'
        values: 1x40
      - series: 'gradefleet_redis_memory_used_ratio{namespace="course", job="grader-gradefleet-dispatcher-metrics"}'
        values: 0.8x40
      - series: 'gradefleet_webhook_backlog{namespace="course", job="grader-gradefleet-dispatcher-metrics", webhook="a", state="given_up"}'
        values: 3x40
      - series: 'gradefleet_webhook_disabled{namespace="course", job="grader-gradefleet-dispatcher-metrics", webhook="b"}'
        values: 1x40
      - series: 'gradefleet_http_requests_total{namespace="course", job="grader-gradefleet-dispatcher-metrics", status="200"}'
        values: 0+100x40
      - series: 'gradefleet_http_requests_total{namespace="course", job="grader-gradefleet-dispatcher-metrics", status="503"}'
        values: 0+10x40
      - series: 'gradefleet_results_total{namespace="course", job="grader-gradefleet-worker-metrics", fault="none"}'
        values: 0+100x40
      - series: 'gradefleet_retries_total{namespace="course", job="grader-gradefleet-worker-metrics"}'
        values: 0+20x40
      - series: 'kubelet_volume_stats_available_bytes{namespace="course", persistentvolumeclaim="data-grader-gradefleet-postgresql-0"}'
        values: 10x40
      - series: 'kubelet_volume_stats_capacity_bytes{namespace="course", persistentvolumeclaim="data-grader-gradefleet-postgresql-0"}'
        values: 100x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="GradefleetServerDown"}', value: 1}
          - {labels: '{alertname="GradefleetRabbitmqAlarm"}', value: 1}
          - {labels: '{alertname="GradefleetNoWorker"}', value: 1}
          - {labels: '{alertname="GradefleetWorkerPaused"}', value: 1}
          - {labels: '{alertname="GradefleetLongWait"}', value: 2}
          - {labels: '{alertname="GradefleetManyRetries"}', value: 1}
          - {labels: '{alertname="GradefleetDeadLetters"}', value: 1}
          - {labels: '{alertname="GradefleetRedisNearlyFull"}', value: 1}
          - {labels: '{alertname="GradefleetVolumeNearlyFull"}', value: 1}
          - {labels: '{alertname="GradefleetWebhookFailing"}', value: 2}
          - {labels: '{alertname="GradefleetApiErrors"}', value: 1}

  - name: gone, beside another fleet
    interval: 1m
    input_series:
      - series: 'up{namespace="course", job="grader-gradefleet-dispatcher-metrics"}'
        values: 0x40
      - series: 'up{namespace="other", job="grader-gradefleet-dispatcher-metrics"}'
        values: 1x40
      - series: 'gradefleet_dead_letters{namespace="other", job="grader-gradefleet-dispatcher-metrics"}'
        values: 1x40
      - series: 'kubelet_volume_stats_available_bytes{namespace="other", persistentvolumeclaim="data-grader-gradefleet-postgresql-0"}'
        values: 10x40
      - series: 'kubelet_volume_stats_capacity_bytes{namespace="other", persistentvolumeclaim="data-grader-gradefleet-postgresql-0"}'
        values: 100x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="GradefleetNoDispatcher"}', value: 1}
