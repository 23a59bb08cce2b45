-- The sites that grew most from build v1 to build v2: their bytes at the peak, as a mean over all the
-- traces of each build. It runs unchanged on DuckDB and Spark.
WITH runs AS (
    SELECT trace_id, host, build FROM traces WHERE complete AND build IN ('v1', 'v2')
),
sizes AS (
    SELECT count(*) FILTER (WHERE build = 'v1') AS old_runs,
           count(*) FILTER (WHERE build = 'v2') AS new_runs
    FROM runs
),
sums AS (
    SELECT site_id,
           sum(CASE WHEN build = 'v1' THEN live_bytes ELSE 0 END) AS old_bytes,
           sum(CASE WHEN build = 'v2' THEN live_bytes ELSE 0 END) AS new_bytes,
           count(DISTINCT host) AS hosts
    FROM totals JOIN runs USING (trace_id)
    WHERE point = 'peak'
    GROUP BY site_id
),
names AS (
    SELECT site_id, min(function) AS function, min(callers) AS callers FROM sites GROUP BY site_id
)
SELECT site_id, function, callers, hosts, old_bytes, new_bytes,
       CAST(round(new_bytes / new_runs - old_bytes / old_runs) AS BIGINT) AS growth_per_run
FROM sums JOIN names USING (site_id) CROSS JOIN sizes
ORDER BY growth_per_run DESC, site_id
LIMIT 20
