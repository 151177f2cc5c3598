"""The recorded jobs. They read the TPC tables at the scale factor in `spark.recorder.scale`."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import pandas_udf

Job = Callable[[SparkSession], None]
LAB = Path(os.environ["LAB"])
IN_JAVA = ("rdd-sort", "rdd-join", "rdd-reduce", "two-caches")


def named(name: str) -> Job:
    """A query such as `tpch-q5`, a job of JvmJobs.java, or a function below with hyphens in its name."""
    if name.startswith(("tpch-", "tpcds-")):
        suite, number = name.split("-")
        return partial(query, suite, number)
    if name in IN_JAVA:
        return partial(in_java, name)
    function: Job = globals()[name.replace("-", "_")]
    return function


def java_context(spark: Any) -> Any:
    return spark.sparkContext._jsc


def in_java(name: str, spark: Any) -> None:
    spark._jvm.JvmJobs.run(name, java_context(spark), scale(spark))


def query(suite: str, name: str, spark: SparkSession) -> None:
    text = (LAB / "queries" / suite / f"{name}.sql").read_text()
    words = set(text.replace(",", " ").replace(")", " ").split())
    for read in words.intersection(os.listdir(LAB / suite / "sf1")):
        table(spark, suite, read).createTempView(read)
    run(spark.sql(text))


def scale(spark: SparkSession) -> int:
    return int(str(spark.conf.get("spark.recorder.scale")))


def table(spark: SparkSession, suite: str, name: str) -> DataFrame:
    return spark.read.parquet(f"{LAB}/{suite}/sf{scale(spark)}/{name}")


def run(rows: DataFrame) -> None:
    """Computes every row and keeps none."""
    rows.write.save(format="noop", mode="append")


def top_orders(spark: SparkSession) -> None:
    rank = F.row_number().over(Window.partitionBy("o_custkey").orderBy(F.desc("o_totalprice")))
    run(table(spark, "tpch", "orders").withColumn("rank", rank).where("rank <= 3"))


def running_total(spark: SparkSession) -> None:
    by_clerk = Window.partitionBy("o_clerk").orderBy("o_orderdate")
    run(table(spark, "tpch", "orders").withColumn("total", F.sum("o_totalprice").over(by_clerk)))


def monthly_share(spark: SparkSession) -> None:
    orders = table(spark, "tpch", "orders").drop("o_comment")
    month = Window.partitionBy(F.trunc("o_orderdate", "month"))
    run(orders.withColumn("share", F.col("o_totalprice") / F.sum("o_totalprice").over(month)))


def rollup_sales(spark: SparkSession) -> None:
    sales = table(spark, "tpcds", "web_sales")
    run(sales.rollup("ws_item_sk", "ws_bill_customer_sk", "ws_sold_date_sk").agg(F.sum("ws_net_paid"), F.count("*")))


def words_by_customer(spark: SparkSession) -> None:
    orders = table(spark, "tpch", "orders").where("o_orderpriority < '3'")
    words = orders.select("o_custkey", F.explode(F.split("o_comment", " ")).alias("word"))
    run(words.groupBy("o_custkey").agg(F.collect_set("word")))


def median_price(spark: SparkSession) -> None:
    items = table(spark, "tpch", "lineitem").where("l_linenumber <= 2")
    run(items.groupBy("l_suppkey").agg(F.percentile_approx("l_extendedprice", 0.5, 100)))


def latest_order(spark: SparkSession) -> None:
    run(table(spark, "tpch", "orders").dropDuplicates(["o_custkey", "o_orderstatus"]))


def pandas_scores(spark: SparkSession) -> None:
    def score(price: pd.Series) -> pd.Series:
        return price**0.5

    as_udf: Any = pandas_udf
    scores = as_udf(score, "double")(F.col("o_totalprice").cast("double"))
    run(table(spark, "tpch", "orders").withColumn("score", scores).orderBy("score"))


def classify(spark: SparkSession) -> None:
    columns = ["l_quantity", "l_extendedprice", "l_discount", "l_tax"]
    label = (F.col("l_returnflag") == "R").cast("int").alias("label")
    items = table(spark, "tpch", "lineitem").where("l_linenumber <= 2")
    items = items.select(*(F.col(name).cast("double") for name in columns), label)
    LogisticRegression(maxIter=3).fit(VectorAssembler(inputCols=columns, outputCol="features").transform(items))


def python_pairs(spark: SparkSession) -> None:
    customers = table(spark, "tpch", "customer").select("c_nationkey", "c_comment").rdd
    pairs = customers.flatMap(lambda row: [((row[0], word), 1) for word in row[1].split()])
    pairs.reduceByKey(lambda a, b: a + b).sortByKey().count()


def write_by_mode(spark: SparkSession) -> None:
    items = table(spark, "tpch", "lineitem").where("l_linenumber = 1").repartition("l_shipmode")
    items.write.parquet(os.environ["SCRATCH"] + "/items", mode="overwrite", partitionBy="l_shipmode")


def dataframe_caches(spark: SparkSession) -> None:
    orders = table(spark, "tpch", "orders").drop("o_comment").cache()
    parts = table(spark, "tpch", "partsupp").cache()
    for _ in range(2):
        run(orders.select("o_orderkey"))
        run(parts.select("ps_partkey"))


def cache_join(spark: SparkSession) -> None:
    orders = table(spark, "tpch", "orders").drop("o_comment").repartition(12).cache()
    items = table(spark, "tpch", "lineitem").where("l_linenumber = 1")
    items = items.select("l_orderkey", "l_comment", "l_quantity").repartition(12).cache()
    for _ in range(2):
        run(orders.join(items, F.expr("o_orderkey = l_orderkey")))


def hash_join_repeats(spark: SparkSession) -> None:
    items = table(spark, "tpch", "lineitem").select("l_partkey", "l_quantity", "l_extendedprice")
    parts = table(spark, "tpch", "part").select("p_partkey", "p_size")
    run(parts.join(items.hint("shuffle_hash"), F.expr("p_partkey = l_partkey")))


def sessions(spark: SparkSession) -> None:
    by_customer = Window.partitionBy("o_custkey").orderBy("o_orderdate")
    gap = F.datediff("o_orderdate", F.lag("o_orderdate").over(by_customer))
    orders = table(spark, "tpch", "orders").withColumn("session", F.sum((gap > 90).cast("int")).over(by_customer))
    run(orders.groupBy("o_custkey", "session").agg(F.sum("o_totalprice"), F.max("o_comment")))


def changed_rows(spark: SparkSession) -> None:
    today = table(spark, "tpch", "partsupp")
    yesterday = today.where("ps_availqty > 500").select("ps_partkey", "ps_suppkey", F.col("ps_supplycost").alias("old"))
    both = today.join(yesterday, ["ps_partkey", "ps_suppkey"], "full")
    run(both.where("old IS NULL OR old <> ps_supplycost"))


def baskets(spark: SparkSession) -> None:
    items = table(spark, "tpch", "lineitem").where("l_shipdate >= '1996-06-01'")
    run(items.groupBy("l_orderkey").agg(F.collect_list(F.struct("l_partkey", "l_quantity")), F.max("l_shipdate")))


def sales_by_weekday(spark: SparkSession) -> None:
    sales = table(spark, "tpcds", "catalog_sales").withColumn("weekday", F.col("cs_sold_date_sk") % 7)
    run(sales.groupBy("cs_item_sk", "cs_bill_customer_sk").pivot("weekday", list(range(7))).sum("cs_quantity"))


def part_buyers(spark: SparkSession) -> None:
    sales = table(spark, "tpcds", "web_sales")
    run(sales.groupBy("ws_item_sk").agg(F.countDistinct("ws_bill_customer_sk"), F.countDistinct("ws_order_number")))


def supplier_lists(spark: SparkSession) -> None:
    supplies = table(spark, "tpch", "partsupp")
    lists = supplies.groupBy("ps_partkey").agg(F.sort_array(F.collect_list("ps_comment")).alias("comments"))
    run(lists.join(table(spark, "tpch", "part").hint("merge"), F.expr("ps_partkey = p_partkey")))


def late_orders(spark: SparkSession) -> None:
    late = table(spark, "tpch", "lineitem").where("l_receiptdate > l_commitdate AND l_linenumber < 3")
    orders = table(spark, "tpch", "orders")
    run(orders.join(late, F.expr("o_orderkey = l_orderkey"), "anti").orderBy("o_orderdate", "o_clerk"))


def moving_average(spark: SparkSession) -> None:
    recent = Window.partitionBy("l_suppkey").orderBy("l_shipdate").rowsBetween(-6, 0)
    items = table(spark, "tpch", "lineitem").where("l_linenumber = 1")
    run(items.select("l_orderkey", "l_shipmode", F.avg("l_extendedprice").over(recent)))


def returning_buyers(spark: SparkSession) -> None:
    def buyers(name: str, prefix: str) -> DataFrame:
        return table(spark, "tpcds", name).select(f"{prefix}_bill_customer_sk", f"{prefix}_item_sk")

    run(buyers("catalog_sales", "cs").subtract(buyers("web_sales", "ws")))


def clerk_cube(spark: SparkSession) -> None:
    orders = table(spark, "tpch", "orders").where("o_orderstatus = 'F'")
    run(orders.cube("o_clerk", "o_orderdate").agg(F.avg("o_totalprice"), F.count("*")))


def dates_by_customer(spark: SparkSession) -> None:
    dates = table(spark, "tpch", "orders").groupBy("o_custkey").agg(F.collect_set("o_orderdate"), F.min("o_clerk"))
    run(dates.join(table(spark, "tpch", "customer"), F.expr("o_custkey = c_custkey")))


def cheapest_supplier(spark: SparkSession) -> None:
    rank = F.dense_rank().over(Window.partitionBy("ps_suppkey").orderBy("ps_supplycost"))
    run(table(spark, "tpch", "partsupp").withColumn("rank", rank).sortWithinPartitions("ps_partkey"))
