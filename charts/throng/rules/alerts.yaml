# No rule names a job. A service's role shows in which metrics it has.
groups:
  - name: throng-services
    rules:
      - alert: ThrongRoleMissing
        expr: |
          label_replace(absent(throng_gateway_players), "role", "gateway", "", "")
          or label_replace(absent(throng_zone_zones), "role", "zone host", "", "")
          or label_replace(absent(throng_director_tickets_total), "role", "director", "", "")
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: No {{ $labels.role }} is running
          description: >-
            Without gateways or zone hosts nobody can play. Without a director play goes on, but nobody can log in and
            no new zone host can start. Start one, and read the last one's log for why it exited. If one is running,
            check that Prometheus can reach its --http address.

      # A stopped container of a scaled Compose service is not down but gone from the targets. The second branch finds
      # a service that has fewer than it had.
      - alert: ThrongServiceDown
        expr: |
          (up == 0 and on (job, instance) last_over_time(throng_ready[1d]))
          or label_replace(
            max_over_time(count by (job, compose_service) (up{compose_service!=""})[1d:15s]) unless (
              max_over_time(count by (job, compose_service) (up{compose_service!=""})[1d:15s])
                <= count by (job, compose_service) (up{compose_service!=""})
            ),
            "instance", "A $1 container", "compose_service", "(.+)"
          )
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: >-
            Other services have taken over its work, but the cluster may not survive a second loss. Look in its log
            for a crash or a kill for memory, and restart it. If it was retired, remove it from Prometheus's targets.
            After scaling a Compose service down, silence this alert for a day.

      - alert: ThrongServiceNotReady
        expr: throng_ready == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} runs but is not ready"
          description: >-
            Fetch its /readyz, which lists what it waits for. If that is the store, check Redis. A zone host needs a
            director to load the world, and a restart after the world has changed. A gateway needs to reach a zone
            host's advertised address, with the same cluster token.

      - alert: ThrongStoreFailing
        expr: sum(rate(throng_store_errors_total[1m])) > 0.5
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Calls to Redis are failing
          description: >-
            Play goes on, but tickets and logins fail and checkpoints wait in the gateways. The services' logs give the
            cause: check that Redis is up, writable and not out of memory, and that its password is unchanged. Do not
            restart gateways or zone hosts until it is back, because they hold the only fresh copies of characters.

      - alert: ThrongClockSkew
        expr: throng_gateway_clock_skew_seconds > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The clock of {{ $labels.instance }} is {{ $value | humanizeDuration }} from a zone host's
          description: >-
            Moving platforms need hosts within 0.25 s of each other. If every gateway reports this, a zone host is
            wrong; if one does, it is that gateway. Repair time synchronisation on that machine. A service follows a
            corrected clock only gradually, so restart it after a large correction.

  - name: throng-players
    rules:
      # A labelled series is absent until it is above zero, so increase() misses a first burst. The first branch counts
      # the whole of a series that has appeared on a gateway which was already being scraped.
      - alert: ThrongPlayersDropped
        expr: |
          sum(
            (
              throng_gateway_sessions_ended_total{reason=~"timed_out|unavailable|overloaded|unreadable_record"}
                unless throng_gateway_sessions_ended_total offset 5m
                and on (instance) throng_gateway_players offset 5m
            )
            or increase(throng_gateway_sessions_ended_total{reason=~"timed_out|unavailable|overloaded|unreadable_record"}[5m])
          ) > clamp_min(0.1 * sum(throng_gateway_players offset 5m), 20)
        labels:
          severity: critical
        annotations:
          summary: '{{ $value | printf "%.0f" }} sessions were dropped or refused in five minutes'
          description: >-
            See "Sessions ended or refused" on the cluster dashboard. For timed_out, check the network in front of the
            gateways, and whether the game is crashing. For unavailable, check Redis and the zone hosts. For
            overloaded, send fewer players to the crowded zone. For unreadable_record, look for a service of another
            version.

      - alert: ThrongCorrectionsHigh
        expr: |
          sum(rate(throng_zone_corrections_total{reason!~"teleport|respawn|forced"}[5m]))
            / (sum(rate(throng_zone_moves_total[5m])) > 300) > 0.01
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of moves are corrected"
          description: >-
            Players are rubber-banding. See "Corrections" on the zones dashboard. For loss or forced_update, check the
            network to the gateways and whether work is being shed. For position, velocity or mode, suspect the latest
            client release or a custom mode. For budget, clients' clocks run fast, which may be cheating.

      - alert: ThrongFailoversRepeating
        expr: sum(rate(throng_gateway_failovers_total[2m])) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Characters keep failing over between zone hosts
          description: >-
            Each failover can freeze a player for about a second. Look for a zone host that restarts, panics or is
            starved of CPU. Then see "Round trip to zone hosts" on the cluster dashboard, which must stay below 200 ms.
            Stop a bad host with SIGTERM, and the others take its zones.

      - alert: ThrongZonePanicked
        expr: increase(throng_zone_panics_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: A zone on {{ $labels.instance }} panicked
          description: >-
            The character or zone failed over and the host carries on, so it needs no restart. This is a bug, in Throng
            or in a custom mode. Find the panic in the host's log and report it. If it began with a release or a new
            level, roll that back.

  - name: throng-capacity
    rules:
      - alert: ThrongZoneTicksLate
        expr: rate(throng_zone_late_ticks_total[1m]) > 5
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Zones on {{ $labels.instance }} cannot keep their tick rate
          description: >-
            Their players get late answers, and logins to them may be refused. If "Threads busy" on the zones dashboard
            is high, add zone hosts. If it is low, check for CPU throttling. Otherwise one zone has outgrown its
            thread, and more hosts will not help: spread the crowd, or plan a smaller --zone-size or --view-radius.

      - alert: ThrongZoneHostSaturated
        expr: rate(throng_zone_tick_seconds_sum[5m]) / throng_zone_threads > 0.7
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The threads of {{ $labels.instance }} are {{ $value | humanizePercentage }} busy
          description: >-
            It has little room for more players, or for a failed host's zones. Add a zone host, and the director moves
            zones to it. If other hosts are idle, check that a director is ready, and whether one crowded zone makes
            up the load.

      - alert: ThrongGatewayNearlyFull
        expr: |
          label_replace(throng_gateway_players / throng_gateway_max_players, "limit", "places", "", "") > 0.8
          or label_replace(rate(throng_gateway_busy_seconds_total[5m]), "limit", "thread", "", "") > 0.8
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its {{ $labels.limit }}"
          description: >-
            A full gateway denies logins, and a busy one delays all its players. Add gateways, or give them more
            cores. Raise --max-players only if the threads have room. If it is busy with few players,
            see "Datagrams ignored" on the cluster dashboard for a flood.
