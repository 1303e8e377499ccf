# Prometheus alert rules. They expect the status page's /metrics to be scraped as the job "larbin".

groups:
  - name: larbin
    rules:
      - alert: LarbinDown
        expr: up{job="larbin"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The crawler does not answer. See `journalctl -u larbin`.

      # Raise the 900 s if waitDuration is longer.
      - alert: LarbinStalled
        expr: larbin_stalled_seconds > 900 unless ignoring (state) larbin_state{state="finished"} == 1 unless ignoring (what) larbin_limited_by{what="paused"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: URLs are queued, but none has ended for 20 minutes. `larbin status` says why.

      - alert: LarbinDiskFilling
        expr: predict_linear(larbin_disk_free_bytes[3h], 24 * 3600) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: At this rate the disk is full within a day.

      - alert: LarbinDiskFull
        expr: larbin_limited_by{what="disk"} and ignoring (what, state) larbin_state{state="paused"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The crawl is paused until its disk takes writes again.

      # The second part catches an archive that hangs, or is slower than the crawl.
      - alert: LarbinArchiveFailing
        expr: larbin_archive_failing_seconds > 0 or (larbin_archive_waiting_seconds > 3600 and larbin_archive_waiting_files > 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Finished WARC files do not reach the archive. `larbin status` says why.
