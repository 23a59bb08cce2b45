"""Runs queries on a Spark cluster of one master and two workers, all on 127.0.0.1.

Usage: spark_cluster.py TABLES_FOLDER RESULT.json QUERY...
"""
import base64
import json
import os
import secrets
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession  # type: ignore

LOOPBACK = "127.0.0.1"
WORKERS = 2
START_SECONDS = 300
TOKEN_FILTER = "org.apache.spark.ui.JWSFilter"

SCHEMAS = {
    "traces": "trace_id STRING, host STRING, build STRING, command STRING, executable STRING, pid BIGINT,"
    "parent_pid BIGINT, start_unix_seconds BIGINT, seconds DOUBLE, complete BOOLEAN, sample_bytes BIGINT,"
    "heap STRING, peak_bytes BIGINT, end_bytes BIGINT, allocations BIGINT",
    "sites": "trace_id STRING, site_id STRING, frame_id STRING, heap STRING, class STRING, function STRING,"
    "callers STRING, file STRING, line BIGINT",
    "totals": "trace_id STRING, site_id STRING, point STRING, seconds DOUBLE, live_bytes BIGINT,"
    "live_blocks BIGINT, allocated_bytes BIGINT, allocations BIGINT",
}


def start() -> Any:
    os.environ.update(SPARK_LOCAL_IP=LOOPBACK, SPARK_LOCAL_HOSTNAME=LOOPBACK, SPARK_SCALA_VERSION="2.13")
    settings = {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.master.rest.enabled": "false",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        # Until close_web_pages() has run, Spark's web pages ask for a token that nobody has.
        "spark.ui.filters": TOKEN_FILTER,
        f"spark.{TOKEN_FILTER}.param.secretKey": base64.urlsafe_b64encode(secrets.token_bytes(48)).decode(),
        "spark.log.level": "ERROR",
        "spark.sql.shuffle.partitions": str(2 * WORKERS),
    }
    return SparkSession.builder.master(f"local-cluster[{WORKERS},1,1024]").config(map=settings).getOrCreate()


def private(owner: Any, name: str) -> Any:
    [field] = [
        each for each in owner.getClass().getDeclaredFields() if each.getName().split("$$")[-1] == name
    ]
    field.setAccessible(True)
    return field.get(owner)


def each_of(scala_collection: Any) -> Iterator[Any]:
    iterator = scala_collection.iterator()
    while iterator.hasNext():
        yield iterator.next()


def close_web_pages(spark: Any) -> None:
    """Stops the web servers of the master and the workers, which no setting of Spark turns off."""
    companion = getattr(spark._jvm.org.apache.spark.deploy, "LocalSparkCluster$")
    cluster = getattr(companion, "MODULE$").get().get()
    for environments in ["masterRpcEnvs", "workerRpcEnvs"]:
        for environment in each_of(private(cluster, environments)):
            endpoints = private(private(environment, "dispatcher"), "endpointRefs").keySet().toArray()
            [daemon] = [each for each in endpoints if each.getClass().getSimpleName() in ("Master", "Worker")]
            private(daemon, "webUi").stop()


def tasks_by_executor(spark: Any) -> list[int]:
    executors = each_of(spark.sparkContext._jsc.sc().statusStore().executorList(True))
    return [executor.completedTasks() for executor in executors if executor.id() != "driver"]


def main() -> None:
    folder, result, *queries = sys.argv[1:]
    with start() as spark:
        deadline = time.monotonic() + START_SECONDS
        while len(tasks_by_executor(spark)) < WORKERS:
            if time.monotonic() > deadline:
                sys.exit("Spark's workers did not start")
            time.sleep(0.2)
        close_web_pages(spark)
        for name, schema in SCHEMAS.items():
            table = spark.read.csv(f"{folder}/{name}", schema, header=True, escape='"', enforceSchema=False)
            table.createTempView(name)
        answers = [[row.asDict() for row in spark.sql(query).collect()] for query in queries]
        Path(result).write_text(json.dumps({"answers": answers, "tasks": tasks_by_executor(spark)}))


if __name__ == "__main__":
    main()
