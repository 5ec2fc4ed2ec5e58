package interop;

import com.alibaba.nacos.api.config.listener.AbstractListener;
import com.alibaba.nacos.api.naming.listener.NamingEvent;
import com.alibaba.nacos.api.naming.pojo.Instance;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Drives the Nacos Java SDK, in whichever version is on the class path. */
public final class SdkAgent {
  static final String GROUP = "DEFAULT_GROUP";
  private static final long CONFIG_TIMEOUT_MILLIS = 10_000;

  private record Provider(
      String ip, int port, boolean healthy, boolean ephemeral, Map<String, String> metadata) {
    static List<Provider> from(List<Instance> instances) {
      return instances.stream()
          .map(
              i ->
                  new Provider(
                      i.getIp(), i.getPort(), i.isHealthy(), i.isEphemeral(), i.getMetadata()))
          .toList();
    }

    Instance toInstance() {
      var instance = new Instance();
      instance.setIp(ip);
      instance.setPort(port);
      instance.setHealthy(healthy);
      instance.setEphemeral(ephemeral);
      instance.setMetadata(metadata);
      return instance;
    }
  }

  private record Request(
      String op,
      Client client,
      String name,
      Provider instance,
      List<Provider> instances,
      String content,
      int feed) {}

  private SdkAgent() {}

  public static void main(String[] args) throws IOException {
    LineProtocol.serve(Request.class, SdkAgent::handle);
  }

  private static Object handle(Request request) throws Exception {
    Client client = request.client();
    String name = request.name();
    int feed = request.feed();
    switch (request.op()) {
      case "register" -> client.naming().registerInstance(name, request.instance().toInstance());
      case "register_batch" -> {
        var instances = request.instances().stream().map(Provider::toInstance).toList();
        client.naming().batchRegisterInstance(name, GROUP, instances);
      }
      case "deregister" ->
          client.naming().deregisterInstance(name, request.instance().toInstance());
      case "query" -> {
        return Provider.from(client.naming().getAllInstances(name, false));
      }
      case "subscribe" ->
          client
              .naming()
              .subscribe(
                  name,
                  event ->
                      LineProtocol.emit(feed, Provider.from(((NamingEvent) event).getInstances())));
      case "watch_services" -> FuzzyWatch.services(client.naming(), name, feed);
      case "get_config" -> {
        return Objects.toString(client.config().getConfig(name, GROUP, CONFIG_TIMEOUT_MILLIS), "");
      }
      case "publish_config" -> require(client.config().publishConfig(name, GROUP, request.content()));
      case "remove_config" -> require(client.config().removeConfig(name, GROUP));
      case "listen_config" -> client.config().addListener(name, GROUP, new ConfigFeed(feed));
      case "watch_configs" -> FuzzyWatch.configs(client.config(), name, feed);
      default -> throw new IllegalArgumentException("unknown operation " + request.op());
    }
    return null;
  }

  private static void require(boolean accepted) {
    if (!accepted) {
      throw new IllegalStateException("the SDK returned false");
    }
  }

  private static final class ConfigFeed extends AbstractListener {
    private final int feed;

    ConfigFeed(int feed) {
      this.feed = feed;
    }

    @Override
    public void receiveConfigInfo(String content) {
      LineProtocol.emit(feed, Objects.toString(content, ""));
    }
  }
}
