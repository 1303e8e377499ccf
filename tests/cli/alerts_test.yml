# For `promtool test rules`. Each instance is named for what it goes through.
rule_files: [../../conf/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="larbin",instance="down"}', values: 0x300}
      - {series: 'up{job="larbin",instance="restart"}', values: 1x296 0 0 1 1}
      - {series: 'larbin_stalled_seconds{instance="stalled"}', values: 0+60x300}
      - {series: 'larbin_state{instance="stalled",state="finished"}', values: 0x300}
      - {series: 'larbin_stalled_seconds{instance="polite"}', values: 60x300}
      - {series: 'larbin_stalled_seconds{instance="paused"}', values: 0+60x300}
      - {series: 'larbin_limited_by{instance="paused",what="paused"}', values: 1x300}
      - {series: 'larbin_stalled_seconds{instance="finished"}', values: 0+60x300}
      - {series: 'larbin_state{instance="finished",state="finished"}', values: 1x300}
      - {series: 'larbin_disk_free_bytes{instance="filling"}', values: 100e9-1e8x300}
      - {series: 'larbin_disk_free_bytes{instance="roomy"}', values: 100e9-1e6x300}
      - {series: 'larbin_disk_free_bytes{instance="archiving"}', values: 20e9-1e7x99 20e9-1e7x99 20e9-1e7x100}
      - {series: 'larbin_limited_by{instance="full",what="disk"}', values: 1x300}
      - {series: 'larbin_state{instance="full",state="paused"}', values: 1x300}
      - {series: 'larbin_limited_by{instance="slow",what="disk"}', values: 1x300}
      - {series: 'larbin_state{instance="slow",state="paused"}', values: 0x300}
      - {series: 'larbin_archive_failing_seconds{instance="outage"}', values: 0x280 60+60x20}
      - {series: 'larbin_archive_failing_seconds{instance="blip"}', values: 0x296 60+60x4}
      - {series: 'larbin_archive_waiting_seconds{instance="hung"}', values: 0+60x300}
      - {series: 'larbin_archive_waiting_files{instance="hung"}', values: 0+1x300}
    alert_rule_test:
      - alertname: LarbinDown
        eval_time: 5h
        exp_alerts:
          - exp_labels: {instance: down, job: larbin, severity: critical}
            exp_annotations: {summary: "The crawler does not answer. See `journalctl -u larbin`."}
      - alertname: LarbinStalled
        eval_time: 5h
        exp_alerts:
          - exp_labels: {instance: stalled, severity: warning}
            exp_annotations: {summary: "URLs are queued, but none has ended for 20 minutes. `larbin status` says why."}
      - alertname: LarbinDiskFilling
        eval_time: 5h
        exp_alerts:
          - exp_labels: {instance: filling, severity: warning}
            exp_annotations: {summary: "At this rate the disk is full within a day."}
      - alertname: LarbinDiskFull
        eval_time: 5h
        exp_alerts:
          - exp_labels: {instance: full, what: disk, severity: critical}
            exp_annotations: {summary: "The crawl is paused until its disk takes writes again."}
      - alertname: LarbinArchiveFailing
        eval_time: 5h
        exp_alerts:
          - exp_labels: {instance: outage, severity: warning}
            exp_annotations: {summary: "Finished WARC files do not reach the archive. `larbin status` says why."}
          - exp_labels: {instance: hung, severity: warning}
            exp_annotations: {summary: "Finished WARC files do not reach the archive. `larbin status` says why."}
