package interop;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

/** The agent's side of the line protocol that interop/README.md describes. */
final class LineProtocol {
  interface Handler<R> {
    Object handle(R request) throws Exception;
  }

  private record Success(Object result) {}

  private record Failure(String error) {}

  private record Event(int feed, Object value) {}

  private static final Gson JSON =
      new GsonBuilder()
          .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
          .serializeNulls()
          .create();
  private static final PrintStream OUT =
      new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);

  private LineProtocol() {}

  /** Answers requests until standard input ends, then ends the process. */
  static <R> void serve(Class<R> requestType, Handler<R> handler) throws IOException {
    // Libraries log to System.out.
    System.setOut(System.err);
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      try {
        send(new Success(handler.handle(JSON.fromJson(line, requestType))));
      } catch (Exception error) {
        error.printStackTrace();
        send(new Failure(error.toString()));
      }
    }
    System.exit(0);
  }

  static void emit(int feed, Object value) {
    send(new Event(feed, value));
  }

  private static void send(Object message) {
    OUT.println(JSON.toJson(message));
  }
}
