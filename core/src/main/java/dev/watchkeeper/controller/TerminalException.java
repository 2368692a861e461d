package dev.watchkeeper.controller;

/** Thrown by a reconciler when retrying cannot help. The object is reconciled again when something changes. */
public final class TerminalException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The message becomes an Event on the object. */
    public TerminalException(String message) {
        super(message);
    }

    /** The same, with what caused it. */
    public TerminalException(String message, Throwable cause) {
        super(message, cause);
    }
}
