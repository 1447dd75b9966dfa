package fletchgen;

/** A pattern is invalid. The message contains the cause and the position. */
public class PatternException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  PatternException(String message) {
    super(message);
  }
}
