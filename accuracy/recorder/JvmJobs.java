import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.storage.StorageLevel;
import scala.Tuple2;

/** Jobs on RDDs of JVM objects, which PySpark cannot make. `jobs.py` calls them. */
public final class JvmJobs {
  public static void run(String job, JavaSparkContext context, int scale) {
    switch (job) {
      case "rdd-sort" -> pairs(context, 1_500_000, scale, 1, 4).sortByKey(true, 3).count();
      case "rdd-join" -> pairs(context, 1_000_000, scale, 4, 3).join(pairs(context, 250_000, scale, 1, 6), 3).count();
      case "rdd-reduce" -> pairs(context, 1_200_000, scale, 2, 2)
          .reduceByKey((a, b) -> a.compareTo(b) < 0 ? a : b, 3).sortByKey().count();
      case "two-caches" -> {
        JavaRDD<double[]> first = points(context, 200_000, scale).persist(StorageLevel.MEMORY_ONLY());
        JavaRDD<double[]> second = points(context, 160_000, scale).persist(StorageLevel.MEMORY_ONLY());
        for (int round = 0; round < 2; round++) {
          first.map(point -> point[0]).reduce(Double::sum);
          second.map(point -> point[1]).reduce(Double::sum);
        }
      }
      default -> throw new IllegalArgumentException("no such job: " + job);
    }
  }

  /** Each key comes `repeats` times, far apart, with a text of 16 characters for each unit of `width`. */
  static JavaPairRDD<Long, String> pairs(JavaSparkContext context, long count, int scale, int repeats, int width) {
    long keys = count * scale / repeats;
    return ids(context, count, 4, scale)
        .mapToPair(id -> new Tuple2<>(mix(id % keys), Long.toHexString(mix(~id) | 1L << 62).repeat(width)));
  }

  static JavaRDD<double[]> points(JavaSparkContext context, long count, int scale) {
    return ids(context, count, 8, scale).map(id -> new SplittableRandom(id).doubles(64).toArray());
  }

  /** More data comes in more slices, each as large as before. */
  static JavaRDD<Long> ids(JavaSparkContext context, long count, int slices, int scale) {
    return context.parallelize(IntStream.range(0, slices * scale).boxed().toList(), slices * scale)
        .flatMap(slice -> LongStream.range(slice * count / slices, (slice + 1) * count / slices).iterator());
  }

  static long mix(long id) {
    return new SplittableRandom(id).nextLong() >>> 1;
  }
}
