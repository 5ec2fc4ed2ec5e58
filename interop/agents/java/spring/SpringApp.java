package interop;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.client.discovery.DiscoveryClient;
import org.springframework.cloud.client.loadbalancer.LoadBalanced;
import org.springframework.cloud.context.config.annotation.RefreshScope;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestTemplate;

/** A Spring Cloud Alibaba application that cannot start without `greeting` from its config. */
@SpringBootApplication
public class SpringApp {
  public static void main(String[] args) {
    SpringApplication.run(SpringApp.class, args);
  }

  @Bean
  @LoadBalanced
  RestTemplate byServiceName() {
    return new RestTemplate();
  }

  @RestController
  @RefreshScope
  static class Greetings {
    private final String greeting;
    private final RestTemplate byServiceName;
    private final DiscoveryClient discovery;

    Greetings(
        @Value("${greeting}") String greeting,
        RestTemplate byServiceName,
        DiscoveryClient discovery) {
      this.greeting = greeting;
      this.byServiceName = byServiceName;
      this.discovery = discovery;
    }

    @GetMapping("/greeting")
    public String own() {
      return greeting;
    }

    @GetMapping("/greeting/{service}")
    public String of(@PathVariable String service) {
      return byServiceName.getForObject("http://" + service + "/greeting", String.class);
    }

    @GetMapping("/services")
    public Iterable<String> services() {
      return discovery.getServices();
    }
  }
}
