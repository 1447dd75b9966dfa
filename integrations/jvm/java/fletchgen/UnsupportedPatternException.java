package fletchgen;

/** A pattern has no exact translation, or exceeds a limit. */
public final class UnsupportedPatternException extends PatternException {
  private static final long serialVersionUID = 1;

  UnsupportedPatternException(String message) {
    super(message);
  }
}
