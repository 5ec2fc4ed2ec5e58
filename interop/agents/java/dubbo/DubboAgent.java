package interop;

import java.io.IOException;
import org.apache.dubbo.config.ApplicationConfig;
import org.apache.dubbo.config.MetadataReportConfig;
import org.apache.dubbo.config.ProtocolConfig;
import org.apache.dubbo.config.ReferenceConfig;
import org.apache.dubbo.config.RegistryConfig;
import org.apache.dubbo.config.ServiceConfig;
import org.apache.dubbo.config.bootstrap.DubboBootstrap;

/** A Dubbo 3 application: a provider after `export`, a consumer after `refer`. */
public final class DubboAgent {
  private record Request(String op, String registry, String host, int port, String name) {}

  private final ReferenceConfig<Greeter> reference = new ReferenceConfig<>();

  private DubboAgent() {}

  public static void main(String[] args) throws IOException {
    LineProtocol.serve(Request.class, new DubboAgent()::handle);
  }

  private Object handle(Request request) {
    switch (request.op()) {
      case "export" -> export(request);
      case "refer" -> refer(request);
      case "greet" -> {
        return reference.get().greet(request.name());
      }
      default -> throw new IllegalArgumentException("unknown operation " + request.op());
    }
    return null;
  }

  private static void export(Request request) {
    var protocol = new ProtocolConfig("dubbo", request.port());
    protocol.setHost(request.host());
    var service = new ServiceConfig<Greeter>();
    service.setInterface(Greeter.class);
    service.setRef(name -> "Hello " + name + ", from port " + request.port());
    application("greeter", request.registry()).protocol(protocol).service(service).start();
  }

  private void refer(Request request) {
    reference.setInterface(Greeter.class);
    reference.setTimeout(10_000);
    application("visitor", request.registry()).reference(reference).start();
  }

  /** With remote metadata, a consumer learns what a provider offers from the config centre alone. */
  private static DubboBootstrap application(String name, String registry) {
    var application = new ApplicationConfig(name);
    application.setMetadataType("remote");
    application.setQosEnable(false);
    return DubboBootstrap.getInstance()
        .application(application)
        .registry(new RegistryConfig(registry))
        .metadataReport(new MetadataReportConfig(registry));
  }
}
