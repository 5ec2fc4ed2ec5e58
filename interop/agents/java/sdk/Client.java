package interop;

import com.alibaba.nacos.api.NacosFactory;
import com.alibaba.nacos.api.config.ConfigService;
import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.api.naming.NamingService;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.function.Supplier;

/** The settings of one SDK client, whose services are made on first use. */
record Client(int id, String server, String username, String password, String trustedCa) {
  private static final Map<Client, NamingService> NAMING = new HashMap<>();
  private static final Map<Client, ConfigService> CONFIG = new HashMap<>();

  NamingService naming() throws NacosException, InterruptedException {
    if (!NAMING.containsKey(this)) {
      NAMING.put(this, NacosFactory.createNamingService(properties()));
      awaitUp(NAMING.get(this)::getServerStatus);
    }
    return NAMING.get(this);
  }

  ConfigService config() throws NacosException, InterruptedException {
    if (!CONFIG.containsKey(this)) {
      CONFIG.put(this, NacosFactory.createConfigService(properties()));
      awaitUp(CONFIG.get(this)::getServerStatus);
    }
    return CONFIG.get(this);
  }

  private Properties properties() {
    var properties = new Properties();
    // The login goes over plain HTTP unless the address says otherwise.
    properties.setProperty("serverAddr", trustedCa.isEmpty() ? server : "https://" + server);
    if (!username.isEmpty()) {
      properties.setProperty("username", username);
      properties.setProperty("password", password);
    }
    if (!trustedCa.isEmpty()) {
      properties.setProperty("nacos.remote.client.rpc.tls.enable", "true");
      properties.setProperty("nacos.remote.client.rpc.tls.trustAll", "false");
      properties.setProperty(
          "nacos.remote.client.rpc.tls.trustCollectionChainPath", "file:" + trustedCa);
      // HTTP, which carries the login, is set for the whole JVM by its first client.
      System.setProperty("tls.enable", "true");
      System.setProperty("tls.client.authServer", "true");
      System.setProperty("tls.client.trustCertPath", trustedCa);
    }
    return properties;
  }

  /**
   * On a busy machine class loading can outlast the SDK's first attempts to connect, and it then
   * goes on trying in the background.
   */
  private static void awaitUp(Supplier<String> status) throws InterruptedException {
    for (int attempt = 0; !status.get().equals("UP"); attempt++) {
      if (attempt == 300) {
        throw new IllegalStateException("the SDK does not report the server as up");
      }
      Thread.sleep(100);
    }
  }
}
