package dev.watchkeeper.client.internal;

/** A child was not made, because its owner is gone or the garbage collector is at work on it. That is no failure. */
public final class OwnerGoingException extends IllegalStateException {
    private static final long serialVersionUID = 1L;

    OwnerGoingException(String message) {
        super(message);
    }
}
