package fletchgen;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/** The native library, which is embedded in the jar. src/java.rs implements these methods. */
final class Native {
  static {
    String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
    try (InputStream library = Native.class.getResourceAsStream(platform + "/libfletchgen.so")) {
      if (library == null) {
        throw new UnsatisfiedLinkError(
            "this jar has no library for " + platform + "; run `make jvm` on such a machine");
      }
      loadLibrary(library);
    } catch (IOException cause) {
      throw new UncheckedIOException("cannot unpack fletchgen's library to java.io.tmpdir", cause);
    }
  }

  private Native() {}

  /** The temporary directory is private, so no other user can replace the file before loading. */
  private static void loadLibrary(InputStream library) throws IOException {
    Path file = Files.createTempDirectory("fletchgen").resolve("libfletchgen.so").toAbsolutePath();
    try {
      Files.copy(library, file);
      System.load(file.toString());
    } finally {
      Files.deleteIfExists(file);
      Files.delete(file.getParent());
    }
  }

  static native long open(String pattern, String[] settings);

  static native String whyDeclined(String pattern, String[] settings);

  static native void select(
      long handle,
      String type,
      int rowCount,
      ByteBuffer[] buffers,
      Selection inputSelection,
      Selection selected,
      Selection undecided);

  static native String backend(long handle);

  static native void close(long handle);
}
