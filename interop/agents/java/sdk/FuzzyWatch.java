package interop;

import com.alibaba.nacos.api.config.ConfigService;
import com.alibaba.nacos.api.config.listener.ConfigFuzzyWatchChangeEvent;
import com.alibaba.nacos.api.naming.NamingService;
import com.alibaba.nacos.api.naming.listener.AbstractFuzzyWatchEventWatcher;
import com.alibaba.nacos.api.naming.listener.FuzzyWatchChangeEvent;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;

/**
 * Feeds the names that match a pattern. Only 3.x SDKs have these types, so they stay out of the
 * classes that older SDKs load. Each call returns once the server has ended the first listing.
 */
final class FuzzyWatch {
  private static final long FIRST_LISTING_SECONDS = 30;

  private final Set<String> names = new TreeSet<>();
  private final int feed;

  private FuzzyWatch(int feed) {
    this.feed = feed;
  }

  static void services(NamingService naming, String pattern, int feed) throws Exception {
    var watch = new FuzzyWatch(feed);
    var watcher =
        new AbstractFuzzyWatchEventWatcher() {
          @Override
          public void onEvent(FuzzyWatchChangeEvent event) {
            watch.apply(event.getChangeType(), event.getServiceName());
          }
        };
    naming
        .fuzzyWatchWithServiceKeys(pattern, SdkAgent.GROUP, watcher)
        .get(FIRST_LISTING_SECONDS, TimeUnit.SECONDS);
  }

  static void configs(ConfigService config, String pattern, int feed) throws Exception {
    var watch = new FuzzyWatch(feed);
    var watcher =
        new com.alibaba.nacos.api.config.listener.AbstractFuzzyWatchEventWatcher() {
          @Override
          public void onEvent(ConfigFuzzyWatchChangeEvent event) {
            watch.apply(event.getChangedType(), event.getDataId());
          }
        };
    config
        .fuzzyWatchWithGroupKeys(pattern, SdkAgent.GROUP, watcher)
        .get(FIRST_LISTING_SECONDS, TimeUnit.SECONDS);
  }

  private synchronized void apply(String change, String name) {
    if (change.startsWith("DELETE_")) {
      names.remove(name);
    } else {
      names.add(name);
    }
    LineProtocol.emit(feed, names);
  }
}
