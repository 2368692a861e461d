package dev.watchkeeper.cache;

/** An object does not fit its Java class. The message names the object and the field, and never quotes a value. */
public final class DecodeException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public DecodeException(String message) {
        super(message);
    }
}
