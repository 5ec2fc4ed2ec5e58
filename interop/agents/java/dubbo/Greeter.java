package interop;

/** The service that the Dubbo provider exports. */
public interface Greeter {
  String greet(String name);
}
