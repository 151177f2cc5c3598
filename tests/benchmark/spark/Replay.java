import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.deploy.history.EventLogFileReader;
import org.apache.spark.scheduler.ReplayListenerBus;

/** Usage: Replay LOG ROUNDS. Prints the seconds that Spark's parser takes in each round, with no listener. */
public final class Replay {
  public static void main(String[] args) throws Exception {
    Path log = new Path(args[0]);
    for (int round = 0; round < Integer.parseInt(args[1]); round++) {
      long start = System.nanoTime();
      try (var events = EventLogFileReader.openEventLog(log, log.getFileSystem(new Configuration()))) {
        new ReplayListenerBus().replay(events, args[0], false, ReplayListenerBus.SELECT_ALL_FILTER());
      }
      System.out.println((System.nanoTime() - start) / 1e9);
    }
  }
}
