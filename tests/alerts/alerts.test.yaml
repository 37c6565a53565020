# Each alert is tested on both sides of its threshold. The tests read the ALERTS series, because an alert_rule_test
# would have to repeat every description.
rule_files:
  - ../../charts/throng/rules/alerts.yaml
evaluation_interval: 30s

tests:
  - name: no alert is even pending on a healthy cluster under load
    interval: 30s
    input_series:
      - series: up{instance="gateway"}
        values: 1x60
      - series: throng_ready{instance="gateway"}
        values: 1x60
      - series: throng_director_tickets_total{instance="director"}
        values: 0+20x60
      - series: throng_gateway_players{instance="gateway"}
        values: 1000x60
      - series: throng_gateway_max_players{instance="gateway"}
        values: 10000x60
      - series: throng_gateway_busy_seconds_total{instance="gateway"}
        values: 0+9x60
      - series: throng_gateway_clock_skew_seconds{instance="gateway"}
        values: 0.002x60
      - series: throng_gateway_failovers_total{instance="gateway"}
        values: 40x60
      - series: throng_gateway_sessions_ended_total{instance="gateway", reason="logged_out"}
        values: 0+18x60
      - series: throng_gateway_sessions_ended_total{instance="gateway", reason="timed_out"}
        values: 0+2x60
      - series: throng_store_errors_total{instance="gateway", call="save"}
        values: 1x20 2x40
      - series: throng_zone_zones{instance="host"}
        values: 16x60
      - series: throng_zone_threads{instance="host"}
        values: 2x60
      - series: throng_zone_tick_seconds_sum{instance="host"}
        values: 0+12x60
      - series: throng_zone_late_ticks_total{instance="host"}
        values: 0+1x60
      - series: throng_zone_panics_total{instance="host"}
        values: 0x60
      - series: throng_zone_moves_total{instance="host", outcome="simulated"}
        values: 0+900000x60
      - series: throng_zone_corrections_total{instance="host", reason="loss"}
        values: 0+90x60
    promql_expr_test:
      - expr: count_over_time(ALERTS[30m])
        eval_time: 30m
        exp_samples: []

  - name: each role disappears in turn
    interval: 30s
    input_series:
      - series: throng_director_tickets_total{instance="director"}
        values: 0x10 stale
      - series: throng_zone_zones{instance="host"}
        values: 0x20 stale
      - series: throng_gateway_players{instance="gateway1"}
        values: 0x2 stale
      - series: throng_gateway_players{instance="gateway2"}
        values: 0x20 stale
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongRoleMissing", alertstate="firing"})
        eval_time: 6m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongRoleMissing", alertstate="firing"})
        eval_time: 7m
        exp_samples:
          - {labels: '{role="director", severity="critical"}', value: 1}
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongRoleMissing", alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{role="director", severity="critical"}', value: 1}
          - {labels: '{role="zone host", severity="critical"}', value: 1}
          - {labels: '{role="gateway", severity="critical"}', value: 1}

  - name: a service stays down, unlike one that restarts or a target that is not ours
    interval: 30s
    input_series:
      - series: up{instance="dead"}
        values: 1x2 0x120
      - series: throng_ready{instance="dead"}
        values: 1x2 stale
      - series: up{instance="restarted"}
        values: 1x2 0 0 1x120
      - series: throng_ready{instance="restarted"}
        values: 1x2 stale _ 1x120
      - series: up{instance="foreign"}
        values: 0x120
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongServiceDown", alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongServiceDown", alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - {labels: '{instance="dead", severity="warning"}', value: 1}
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongServiceDown", alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{instance="dead", severity="warning"}', value: 1}

  - name: a Compose container stops and leaves the targets, unlike one that is replaced or a pod that is scaled away
    interval: 30s
    input_series:
      - series: up{instance="a", compose_service="stopped"}
        values: 1x2 stale
      - series: up{instance="b", compose_service="stopped"}
        values: 1x20
      - series: up{instance="c", compose_service="stopped"}
        values: _x14 1x6
      - series: up{instance="d", compose_service="deserted"}
        values: 1x2 stale
      - series: up{instance="e", compose_service="replaced"}
        values: 1x2 stale
      - series: up{instance="f", compose_service="replaced"}
        values: _x5 1x15
      - series: up{instance="pod"}
        values: 1x2 stale
      - series: throng_ready{instance="pod"}
        values: 1x2 stale
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="ThrongServiceDown", alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="ThrongServiceDown", alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - {labels: '{instance="A stopped container"}', value: 1}
          - {labels: '{instance="A deserted container"}', value: 1}
      - expr: count by (instance) (ALERTS{alertname="ThrongServiceDown", alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{instance="A deserted container"}', value: 1}

  - name: a service stays unready, unlike one that is starting
    interval: 30s
    input_series:
      - series: throng_ready{instance="stuck"}
        values: 0x10
      - series: throng_ready{instance="starting"}
        values: 0 0 0 1x10
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongServiceNotReady", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongServiceNotReady", alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{instance="stuck", severity="warning"}', value: 1}

  - name: the store fails for 30 s, and later for good
    interval: 30s
    input_series:
      - series: throng_store_errors_total{instance="gateway", call="save"}
        values: 1 1 120x18 120+30x20
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongStoreFailing", alertstate="firing"})
        eval_time: 2m30s
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongStoreFailing", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongStoreFailing", alertstate="firing"})
        eval_time: 14m
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}

  - name: one clock is off
    interval: 30s
    input_series:
      - series: throng_gateway_clock_skew_seconds{instance="off"}
        values: 0.15x20
      - series: throng_gateway_clock_skew_seconds{instance="near"}
        values: 0.09x20
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongClockSkew", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongClockSkew", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{instance="off", severity="warning"}', value: 1}

  - name: timeouts rise from 5% to 15% of players, while logouts do not count
    interval: 30s
    input_series:
      - series: throng_gateway_players{instance="gateway"}
        values: 1000x40
      - series: throng_gateway_sessions_ended_total{instance="gateway", reason="timed_out"}
        values: 0+5x20 115+15x20
      - series: throng_gateway_sessions_ended_total{instance="gateway", reason="logged_out"}
        values: 0+100x40
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongPlayersDropped", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongPlayersDropped", alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}

  - name: everyone is dropped at once, for a reason not seen before
    interval: 30s
    input_series:
      - series: throng_gateway_players{instance="gateway"}
        values: 1000x19 0x20
      - series: throng_gateway_sessions_ended_total{instance="gateway", reason="unavailable"}
        values: _x20 1000x20
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongPlayersDropped", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongPlayersDropped", alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongPlayersDropped", alertstate="firing"})
        eval_time: 16m
        exp_samples: []

  - name: neither a few timeouts nor the old count of a newly scraped gateway is an outage
    interval: 30s
    input_series:
      - series: throng_gateway_players{instance="small"}
        values: 10x30
      - series: throng_gateway_sessions_ended_total{instance="small", reason="timed_out"}
        values: 0+1x30
      - series: throng_gateway_players{instance="new"}
        values: _x20 10x10
      - series: throng_gateway_sessions_ended_total{instance="new", reason="timed_out"}
        values: _x20 5000x10
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongPlayersDropped", alertstate="firing"})
        eval_time: 11m
        exp_samples: []

  - name: corrections rise from 0.5% to 2%, while teleports do not count
    interval: 30s
    input_series:
      - series: throng_zone_moves_total{instance="host", outcome="simulated"}
        values: 0+100000x60
      - series: throng_zone_corrections_total{instance="host", reason="teleport"}
        values: 0+5000x60
      - series: throng_zone_corrections_total{instance="host", reason="position"}
        values: 0+500x30 17000+2000x30
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongCorrectionsHigh", alertstate="firing"})
        eval_time: 15m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongCorrectionsHigh", alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{severity="warning"}', value: 1}

  - name: one player on a bad link is not the cluster's fault
    interval: 30s
    input_series:
      - series: throng_zone_moves_total{instance="host", outcome="simulated"}
        values: 0+900x30
      - series: throng_zone_corrections_total{instance="host", reason="loss"}
        values: 0+90x30
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongCorrectionsHigh", alertstate="firing"})
        eval_time: 15m
        exp_samples: []

  - name: one host is lost, and later failovers go on
    interval: 30s
    input_series:
      - series: throng_gateway_failovers_total{instance="gateway"}
        values: 0 0 500x18 510+10x20
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongFailoversRepeating", alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongFailoversRepeating", alertstate="firing"})
        eval_time: 7m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongFailoversRepeating", alertstate="firing"})
        eval_time: 17m
        exp_samples:
          - {labels: '{severity="warning"}', value: 1}

  - name: a host panics once, and another restarts with an old panic
    interval: 30s
    input_series:
      - series: throng_zone_panics_total{instance="buggy"}
        values: 0x9 1x50
      - series: throng_zone_panics_total{instance="restarted"}
        values: 3x9 0x50
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongZonePanicked", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongZonePanicked", alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{instance="buggy", severity="warning"}', value: 1}
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongZonePanicked", alertstate="firing"})
        eval_time: 25m
        exp_samples: []

  - name: ticks are late on one host, unlike a few or a single stall
    interval: 30s
    input_series:
      - series: throng_zone_late_ticks_total{instance="crowded"}
        values: 0+180x20
      - series: throng_zone_late_ticks_total{instance="near"}
        values: 0+120x20
      - series: throng_zone_late_ticks_total{instance="stalled"}
        values: 0 0 900x18
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongZoneTicksLate", alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongZoneTicksLate", alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{instance="crowded", severity="critical"}', value: 1}

  - name: the same work saturates two threads but not three
    interval: 30s
    input_series:
      - series: throng_zone_tick_seconds_sum{instance="small"}
        values: 0+54x40
      - series: throng_zone_threads{instance="small"}
        values: 2x40
      - series: throng_zone_tick_seconds_sum{instance="large"}
        values: 0+54x40
      - series: throng_zone_threads{instance="large"}
        values: 3x40
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongZoneHostSaturated", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongZoneHostSaturated", alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{instance="small", severity="warning"}', value: 1}

  - name: one gateway runs out of places and another out of time
    interval: 30s
    input_series:
      - series: throng_gateway_players{instance="full"}
        values: 900x30
      - series: throng_gateway_max_players{instance="full"}
        values: 1000x30
      - series: throng_gateway_busy_seconds_total{instance="busy"}
        values: 0+27x30
      - series: throng_gateway_players{instance="near"}
        values: 750x30
      - series: throng_gateway_max_players{instance="near"}
        values: 1000x30
      - series: throng_gateway_busy_seconds_total{instance="near"}
        values: 0+22x30
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongGatewayNearlyFull", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count without (alertname, alertstate) (ALERTS{alertname="ThrongGatewayNearlyFull", alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{instance="full", limit="places", severity="warning"}', value: 1}
          - {labels: '{instance="busy", limit="thread", severity="warning"}', value: 1}
